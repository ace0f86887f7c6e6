#pragma once

#include "base/clock.h"
#include "sampler/stack_copy.h"

namespace unspool {

// Keeps the copying of one thread's stack within its share of that thread's time.
class CopyBudget {
 public:
  // How long to leave the thread alone, after a copy that took so much of our CPU time.
  Duration RestAfter(Duration copying, Time now) {
    // A hypervisor's pause can pass for CPU time. To pay for one would take seconds, and the next
    // sample would stand for them all.
    if (copying > kLongCopy && now >= next_waiver_) {
      next_waiver_ = now + kWaivedDivisor * copying;
      return {};
    }
    return kCopyBudgetDivisor * copying;
  }

 private:
  static constexpr std::chrono::milliseconds kLongCopy{10};
  // What is waived comes to at most one part in this many of the thread's time.
  static constexpr int kWaivedDivisor = 400;

  Time next_waiver_;
};

}  // namespace unspool
