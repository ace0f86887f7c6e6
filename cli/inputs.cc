#include "cli/inputs.h"

#include <algorithm>
#include <filesystem>

#include "base/status_macros.h"
#include "cli/console.h"
#include "symbolize/symbolizer.h"

namespace unspool {

std::vector<std::string> NewestRecordings(size_t limit) {
  std::vector<std::pair<std::filesystem::file_time_type, std::string>> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(".", error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() != ".spool" || !entry->is_regular_file(error)) continue;
    found.emplace_back(entry->last_write_time(error), entry->path().filename());
  }
  std::sort(found.rbegin(), found.rend());
  std::vector<std::string> paths;
  for (size_t i = 0; i < std::min(limit, found.size()); ++i) paths.push_back(found[i].second);
  return paths;
}

absl::StatusOr<std::string> PathOrNewestRecording(const std::string& path) {
  if (!path.empty()) return path;
  const std::vector<std::string> newest = NewestRecordings(1);
  if (newest.empty()) {
    return absl::NotFoundError(
        "this folder has no .spool recording; name a file ('-' is standard input), or make one "
        "with 'unspool COMMAND'");
  }
  return newest[0];
}

absl::StatusOr<LoadedProfile> LoadProfile(const std::string& path,
                                          const std::vector<std::string>& debug_dirs) {
  ASSIGN_OR_RETURN(LoadedProfile loaded, ReadProfile(path));
  for (const std::string& warning : loaded.warnings) Warn(path + ": " + warning);
  Profile& profile = loaded.profile;
  const bool has_bare_addresses = std::any_of(profile.frames.begin(), profile.frames.end(),
                                              [](const Frame& f) { return !f.function.valid(); });
  if (has_bare_addresses || !debug_dirs.empty()) {
    NameFromFilesAtHand(profile, {.debug_dirs = debug_dirs, .progress = Warn});
  }
  return loaded;
}

}  // namespace unspool
