#include "sampler/ptrace/thread_meter.h"

#include <fcntl.h>

#include "absl/hash/hash.h"
#include "sampler/procfs.h"

namespace unspool {
namespace {

UniqueFd OpenThreadFile(pid_t pid, pid_t tid, std::string_view entry) {
  return UniqueFd(open(ThreadPath(pid, tid, entry).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

ThreadMeter::ThreadMeter(pid_t pid, pid_t tid, Duration period, bool is_newborn)
    : pid_(pid), tid_(tid), period_(period), schedstat_(OpenThreadFile(pid, tid, "schedstat")) {
  last_progress_ = Clock::now();
  if (!is_newborn && valid()) {
    attached_ = last_progress_;
    Poll(last_progress_);
    last_progress_ -= std::chrono::milliseconds(990);  // Unless it runs at once, it is idle.
  }
  // A random head start, or every thread's total would be rounded down.
  accounted_ = cpu_time_ - Duration(absl::HashOf(tid) % period.count());
  cpu_time_at_stop_ = cpu_time_;
}

void ThreadMeter::Poll(Time now) {
  char buffer[96];
  const std::optional<SchedulerTotals> totals =
      ParseSchedulerTotals(ReadShortFile(schedstat_, buffer));
  if (totals && totals->running > cpu_time_) {
    if (IsLively(now)) lively_time_ += totals->running - cpu_time_;
    cpu_time_ = totals->running;
    queued_time_ = totals->queued;
    last_progress_ = now;
  } else if (!IsLively(now)) {
    Rest();
  }
}

bool ThreadMeter::IsDue(Time now) {
  if (was_only_queued_) {
    Poll(now);
    if (cpu_time_ - cpu_time_at_stop_ < period_ / 4) return false;
  }
  return IsRunnable();
}

bool ThreadMeter::IsRunnable() {
  if (!stat_.valid()) stat_ = OpenThreadFile(pid_, tid_, "stat");
  char buffer[512];
  std::optional<TaskStat> stat = ParseTaskStat(ReadShortFile(stat_, buffer));
  if (!stat) return false;
  name_ = std::move(stat->name);
  return stat->state == 'R';
}

int64_t ThreadMeter::CountPeriods(Time now) {
  Poll(now);
  // What we read on attaching lagged, and it cannot have run for longer than has passed.
  if (const auto attached = std::exchange(attached_, std::nullopt)) {
    accounted_ += std::max(cpu_time_ - cpu_time_at_stop_ - (now - *attached), Duration());
  }
  was_only_queued_ = cpu_time_ - cpu_time_at_stop_ < period_ / 4;
  cpu_time_at_stop_ = cpu_time_;
  return (cpu_time_ - accounted_) / period_;
}

}  // namespace unspool
