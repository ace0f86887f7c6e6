// The files of a store; docs/agent.md describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace unspool {

inline constexpr std::string_view kStoreMarkerName = "unspool-store";
inline constexpr std::string_view kStoreMarkerText = "version 1\n";
// An agent ends a segment by then, unless it is held up.
inline constexpr std::chrono::minutes kLongestSegment(10);

struct StoredSegment {
  std::string stem;  // Its path, less the ending.
  int64_t start_unix_ns = 0;
  uint64_t bytes = 0;  // With its summary's.
  bool has_summary = false;

  static StoredSegment Starting(const std::string& folder, int64_t start_unix_ns);
  std::string path() const { return stem + ".spool"; }
  std::string summary_path() const { return stem + ".summary"; }
};

// Says why a folder is no store that we can read.
absl::Status CheckStore(const std::string& folder);

// Oldest first. Other files in the folder are not ours, and are left out.
absl::StatusOr<std::vector<StoredSegment>> ListSegments(const std::string& folder);

}  // namespace unspool
