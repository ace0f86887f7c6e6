#pragma once

#include <functional>
#include <string>

#include "formats/read_profile.h"
#include "formats/store/layout.h"

namespace unspool {

struct StoreReading {
  int64_t from_unix_ns = 0;
  int64_t to_unix_ns = INT64_MAX;  // Not part of the range.
  // Gives what Summarize() does, and reads no stacks but those of a segment that lacks a summary.
  // The range is then taken by whole steps.
  bool summaries = false;
  // May drop samples of each segment, before it joins the rest. May be empty.
  std::function<absl::Status(Profile&)> narrow;
  // For a segment whose newest frames have no names yet. May be empty.
  std::function<void(Profile&)> name;
};

// The samples of a range as one profile, which starts where the range or the store does. It works
// while an agent writes. A damaged segment gives a warning, and what can be read of it. Past two
// million samples their times get coarser, so that those which are otherwise equal merge.
absl::StatusOr<LoadedProfile> ReadStore(const std::string& folder, const StoreReading& reading);

// One segment, or its summary.
absl::StatusOr<Profile> ReadSegmentFile(const std::string& path);

}  // namespace unspool
