#include "formats/import/timeline.h"

#include <algorithm>

namespace unspool {

int64_t AsTime(Amount nanoseconds) {
  return std::clamp(RoundAmount(nanoseconds), -INT64_MAX / 2, INT64_MAX / 2);
}

void Timeline::Include(int64_t time) {
  if (time == kNoTime) return;
  first_ = std::min(first_, time);
  last_ = std::max(last_, time);
}

int64_t Timeline::Apply(Profile& profile) {
  for (const int64_t time : profile.samples.time) Include(time);
  if (first_ > last_) return 0;
  for (int64_t& time : profile.samples.time) {
    if (time != kNoTime) time -= first_;
  }
  profile.origin.duration_ns = last_ - first_;
  return first_;
}

}  // namespace unspool
