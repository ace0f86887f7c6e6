#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "sampler/agent/push/options.h"

namespace unspool {

// Posts to the profile store, over one connection for as long as that lasts.
class PushClient {
 public:
  struct Reply {
    long status = 0;
    Duration retry_after{};
    std::string text;  // Its start.
  };

  // It checks the options, and sends nothing.
  static absl::StatusOr<std::unique_ptr<PushClient>> Open(PushOptions options);
  ~PushClient();

  // It gives up within a second once `should_stop` says so.
  absl::StatusOr<Reply> Post(const std::string& json, const std::function<bool()>& should_stop);

 private:
  struct Curl;

  explicit PushClient(PushOptions options);
  absl::StatusOr<std::string> ReadToken() const;

  const PushOptions options_;
  const std::unique_ptr<const Curl> curl_;
  void* handle_ = nullptr;
};

}  // namespace unspool
