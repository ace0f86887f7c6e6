#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace unspool {

// Tells from /proc whether a thread is worth stopping, and how much CPU time a sample stands for.
class ThreadMeter {
 public:
  // A newborn's time so far counts; that of a thread we attach to does not. Check valid() after.
  ThreadMeter(pid_t pid, pid_t tid, Duration period, bool is_newborn);

  bool valid() const { return schedstat_.valid(); }
  // As of the last IsDue() or IsRunnable().
  const std::string& name() const { return name_; }
  // Whether it ran within the last second. Others need only an occasional Poll().
  bool IsLively(Time now) const { return now - last_progress_ < std::chrono::seconds(1); }

  // Reads its CPU time, which lags by up to a scheduler tick while it runs.
  void Poll(Time now);
  // As of the last Poll().
  Duration cpu_time() const { return cpu_time_; }
  Duration queued_time() const { return queued_time_; }
  // The part of cpu_time() that was read while it was lively.
  Duration lively_time() const { return lively_time_; }
  // Gives up a descriptor that an idle thread does not need.
  void Rest() { stat_.Close(); }
  // Whether it is on a CPU or waiting for one.
  bool IsRunnable();
  // Whether it is on a CPU, or has run for a period and is waiting for one.
  bool IsDue(Time now);
  // While it is stopped, when its CPU time is exact: the whole periods not yet accounted for.
  int64_t CountPeriods(Time now);
  void Account(int64_t periods) { accounted_ += periods * period_; }
  // Writes off the time so far.
  void Skip(Time now) { Account(CountPeriods(now)); }

 private:
  pid_t pid_;
  pid_t tid_;
  Duration period_;
  UniqueFd schedstat_;
  UniqueFd stat_;  // Open only while it is lively.
  std::string name_;
  Duration cpu_time_{};
  Duration queued_time_{};
  Duration lively_time_{};
  Duration accounted_{};
  Duration cpu_time_at_stop_{};
  bool was_only_queued_ = false;
  Time last_progress_;
  std::optional<Time> attached_;  // Until its first stop, unless it is a newborn.
};

}  // namespace unspool
