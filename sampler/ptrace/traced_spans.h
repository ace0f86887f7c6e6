#pragma once

#include <sys/types.h>

#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"

namespace unspool {

// When a tracer had which process, so that another sampler can leave it alone. For any thread.
class TracedSpans {
 public:
  void Begin(pid_t pid) {
    const std::lock_guard lock(mutex_);
    const Time now = Clock::now();
    // By then the other sampler has long been drained.
    absl::erase_if(spans_, [&](const auto& entry) { return entry.second.end < now - kKept; });
    spans_[pid] = {now, Time::max()};
  }

  void End(pid_t pid) {
    const std::lock_guard lock(mutex_);
    if (const auto found = spans_.find(pid); found != spans_.end()) {
      found->second.end = std::min(found->second.end, Clock::now());
    }
  }

  bool Covers(pid_t pid, Time time) const {
    const std::lock_guard lock(mutex_);
    const auto found = spans_.find(pid);
    return found != spans_.end() && found->second.start <= time && time < found->second.end;
  }

 private:
  static constexpr std::chrono::seconds kKept{2};

  struct Span {
    Time start;
    Time end;
  };

  mutable std::mutex mutex_;
  absl::flat_hash_map<pid_t, Span> spans_;
};

}  // namespace unspool
