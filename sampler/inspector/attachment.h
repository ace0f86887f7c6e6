#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "sampler/inspector/endpoint.h"
#include "sampler/inspector/guard.h"

namespace unspool::inspector {

// The inspector of a running Node.js, opened with SIGUSR1 unless it is open already. A port that
// this opens is closed by a guard process, once this object or our whole process has gone, and any
// other client too.
class Attachment {
 public:
  // With an address, the inspector must be open there. Call it while we have one thread.
  static absl::StatusOr<std::unique_ptr<Attachment>> Open(pid_t pid,
                                                          const std::optional<Address>& address);
  ~Attachment() { Close().IgnoreError(); }

  // Call it once.
  WebSocket TakeSocket() { return *std::move(socket_); }

  // Its end makes the guard close the port. It is -1 if the port was open already.
  int lifeline() const { return guard_.channel.get(); }

  // Waits a few seconds for the port to close. If the process is only slow, the guard goes on
  // trying.
  absl::Status Close();

 private:
  Attachment(pid_t pid, UniqueFd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  absl::Status OpenBySignal(const std::vector<Listener>& before);
  bool IsStillOpen() const;

  pid_t pid_;
  UniqueFd pidfd_;
  std::optional<WebSocket> socket_;
  std::optional<Listener> opened_;  // After our signal.
  Guard guard_;
};

}  // namespace unspool::inspector
