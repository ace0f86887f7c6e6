#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/read_profile.h"
#include "viewer/page/profile_columns.h"

namespace unspool {

// Where the source files that a profile names may come from.
enum class SourceAccess {
  kDisk,     // It was named on the command line.
  kNone,     // It was uploaded.
  kExample,  // Ours, whose one file is built in.
};

struct OpenProfile {
  Profile profile;
  ProfileColumns columns;
  SourceAccess sources;
};

// The page's tabs. Any thread may use it.
class OpenProfiles {
 public:
  using Loader = std::function<absl::StatusOr<LoadedProfile>()>;

  // Returns its position. It is loaded by the first Get().
  size_t Add(std::string name, SourceAccess sources, Loader load);
  // Waits for it to load. The result lives as long as this object.
  absl::StatusOr<const OpenProfile*> Get(size_t position) const;
  std::vector<std::string> Names() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> names_;
  std::vector<std::shared_future<absl::StatusOr<OpenProfile>>> profiles_;
};

}  // namespace unspool
