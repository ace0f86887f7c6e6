#pragma once

#include <functional>

#include "formats/profile.h"

namespace unspool {

// In the terms of SampleRow::time.
struct TimeRange {
  int64_t from = kNoTime;
  int64_t to = INT64_MAX;  // Not part of the range.
};

// The type, if any, each of whose values is the stretch of time that ends at its sample's time.
std::optional<TypeId> FindWallTime(const Profile& profile);

// Keeps the samples of a range that `picks`, if given, accepts. Wall time is cut to fit.
void KeepSamples(TimeRange range, Profile& profile,
                 const std::function<bool(const SampleRow&)>& picks = {});

// Moves the profile's start back, if that is earlier. Every sample must have a time.
void StartEarlier(int64_t start_unix_ns, Profile& profile);

}  // namespace unspool
