// The FILE arguments of the subcommands that read profiles.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/read_profile.h"

namespace unspool {

// The current folder's .spool files, newest first.
std::vector<std::string> NewestRecordings(size_t limit);

// `path`, or where that is empty the newest recording.
absl::StatusOr<std::string> PathOrNewestRecording(const std::string& path);

// Reads a file of any format, in which every frame then has a function: bare addresses are named
// from the binaries at hand. Debug folders, if any, are tried for every frame. Warnings go to
// standard error.
absl::StatusOr<LoadedProfile> LoadProfile(const std::string& path,
                                          const std::vector<std::string>& debug_dirs = {});

}  // namespace unspool
