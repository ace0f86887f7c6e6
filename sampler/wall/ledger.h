#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sampler/event.h"

namespace unspool {

// Divides each thread's life into charges by state and stack, which add up to that life. It reads
// only time-ordered events. What no sample accounts for is charged without a stack.
class Ledger {
 public:
  struct Options {
    Duration period;         // Of the CPU samples.
    Duration look_interval;  // A longer wait is as a rule found while it lasts.
    // Whether every switch is reported. If not, waits come as ResumedEvents.
    bool hears_switches;
    // All the time that a thread has spent on run queues. None if it is gone.
    std::function<std::optional<Duration>(pid_t pid, pid_t tid)> read_queued;
  };

  // Charges are appended to `out`.
  Ledger(Options options, std::vector<Event>& out) : options_(std::move(options)), out_(out) {}

  size_t thread_count() const { return threads_.size(); }
  std::set<pid_t> ListProcesses() const;

  // For a thread that was there before we came.
  void Adopt(pid_t pid, pid_t tid, Time time);
  // Takes the event, and passes it on unless it is only for us.
  void Apply(Event event);
  // Charges the waits that are still going on, and what has gone unsampled for more than `margin`.
  void Settle(Time now, Duration margin);
  // Charges all that is left.
  void Close(Time now);

 private:
  struct Absence {
    Time began;
    Time charged_until;
    bool is_queued = false;
    std::optional<Time> sampled_at;
    Activity activity;
  };

  struct Thread {
    pid_t pid;
    pid_t tid;
    Time born;
    Time last_seen;
    bool is_unheard = false;  // It was adopted, and may have been blocked ever since.
    Duration charged{};
    Duration missed{};    // Waits too brief to be found, kept for the next brief one that is.
    Duration runnable{};  // Kept for the next CPU sample.
    // How much of the kernel's total of queued time is placed. None until that is first read.
    std::optional<Duration> placed_queued;
    std::optional<Absence> absence;

    Duration UnchargedAt(Time time) const { return time - born - charged - missed - runnable; }
  };

  Thread* Find(const Event& event);
  void OnRunning(Thread& thread, Duration ran, Time sampled_at);
  void OnSwitch(Thread& thread, const SwitchEvent& change);
  void OnBlocked(Thread& thread, BlockedEvent blocked, Time sampled_at);
  void OnResumed(Thread& thread, const ResumedEvent& resumed, Time sampled_at);
  void EndAbsence(Thread& thread, Time time);
  Duration TakeWakeLatency(Thread& thread, Duration most) const;
  void NoteQueued(Thread& thread, Duration duration);
  void CloseThread(Thread& thread);
  void Charge(Thread& thread, Duration amount, Time until, Activity activity,
              std::optional<Time> sampled_at);

  const Options options_;
  std::vector<Event>& out_;
  Time now_;  // Of the event at hand.
  absl::flat_hash_map<pid_t, Thread> threads_;
  // A thread switches a few more times after its exit is reported.
  absl::flat_hash_map<pid_t, Time> exits_;
};

}  // namespace unspool
