#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <optional>

#include "base/clock.h"

namespace unspool {

// Keeps our stops from cutting one thread's large, blocking writes short. One that was cut is made
// to write the rest, and its results are added up. Were we killed just then, it would report too
// few bytes. So the thread's system calls are then watched, and it is not stopped inside another.
class WriteGuard {
 public:
  bool is_in_write() const { return is_in_write_ || is_finishing(); }
  bool is_finishing() const { return shortened_.has_value() || has_raised_sigpipe_; }
  bool wants_call_stops() const { return is_in_write() || Clock::now() < watched_until_; }

  // Only at a stop of our own: a write that is short for its own reasons must not be tried again.
  void FinishIfShortened(pid_t tid, const user_regs_struct& registers);
  // At a system call's entry or exit. Returns whether a write has just ended.
  bool OnCallStop(pid_t tid, bool was_asked_to_stop);
  // At a signal's stop: whether our second call raised it, so that it must not be delivered.
  bool TakesBack(int signal);
  // At any other stop: a signal may cut a write short.
  void LeaveShort(pid_t tid);
  // From now on a write ends at its next stop, with a true count.
  void GiveUp() { has_given_up_ = true; }

 private:
  std::optional<user_regs_struct> shortened_;  // What it would have returned with.
  Time watched_until_;
  bool is_in_write_ = false;
  // The last write was not cut by us, though a thread that waits for a CPU stops on its way out.
  bool has_ended_by_itself_ = false;
  bool has_raised_sigpipe_ = false;
  bool has_given_up_ = false;
};

}  // namespace unspool
