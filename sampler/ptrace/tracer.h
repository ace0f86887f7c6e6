#pragma once

#include <signal.h>

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"
#include "sampler/ptrace/copy_budget.h"
#include "sampler/ptrace/idle_watch.h"
#include "sampler/ptrace/python_walker.h"
#include "sampler/ptrace/switch_watch.h"
#include "sampler/ptrace/thread_meter.h"
#include "sampler/ptrace/traced_process.h"
#include "sampler/ptrace/traced_spans.h"
#include "sampler/ptrace/x86_64_write_guard.h"

namespace unspool {

// Traces threads, and samples those that are running by stopping them for a moment.
//
// One thread makes and uses it, and must then end: the kernel lets go of a thread's tracees when it
// exits, without stopping them. The same happens if we are killed. A signal's stop is only peeked
// at, so a signal that the tracee was about to take is still there for it in that case.
class Tracer {
 public:
  // With `python_spans` it works beside perf events: it traces only the CPython processes that it
  // is told of and their forks, each until it execs something else, and reports only their samples.
  Tracer(const SamplingPlan& plan, EventQueue& queue, TracedSpans* python_spans)
      : plan_(plan), queue_(queue), python_spans_(python_spans) {}
  // Waits for the stops that were asked for, and repairs the system calls that they interrupt.
  ~Tracer();

  // Traces every thread of the target that is not traced yet.
  absl::Status SeizeTarget();
  // Asks each thread that is due to stop. HandleStops() takes the samples.
  void RequestSamples(Time now);
  // Lets some stopped threads go on, and tells whether more may be waiting. It does not block.
  bool HandleStops();
  bool awaits_stops() const { return awaited_stops_ > 0; }
  bool is_idle() const { return threads_.empty(); }
  // Forgets the CPU time so far.
  void SkipTime();
  void WidenCopy(pid_t pid, uint64_t bytes);
  void ReadPython(pid_t pid, const python_process& python);
  // Periods of CPU time that threads used and no sample stands for, as they exited first.
  int64_t missed_periods() const { return missed_periods_; }

 private:
  struct Thread {
    pid_t pid;
    ThreadMeter meter;
    std::string announced_name;
    CopyBudget copy_budget;
    Time rested_at;  // Keeps the stops within their budget.
    Time signalled_at = Time::min();
    int call_stops_left = 0;      // Until a restarted system call is over.
    bool stops_at_calls = false;  // As it was last resumed.
    bool is_at_call = false;      // Its last stop was at an entry or an exit.
    bool is_awaited = false;      // We asked it to stop.
    bool is_sampleable = true;    // Not while it is the command, before its exec.
    PythonWalker::Memo python;
    SwitchWatch switches;
    WriteGuard writes;
  };

  enum class Whose { kAwaited, kAll };

  bool traces_python_alone() const { return python_spans_ != nullptr; }
  bool reports_switches() const { return plan_.wall && !traces_python_alone(); }
  // These two return an errno, or 0 for a thread that is traced or gone.
  int SeizeAllThreads(pid_t pid);
  int Seize(pid_t pid, pid_t tid);
  Thread* Adopt(pid_t pid, pid_t tid, bool is_newborn);
  Thread* FindOrAdopt(pid_t tid);
  // At its fork, after which the child may lose its parent, and so the sign that it is Python.
  void AdoptChildOf(pid_t tid);
  void Forget(pid_t tid, ExitEvent exit = {});
  void ChooseWatched(Time now, Duration sweep);
  void HandleStopsOf(Whose whose);
  // Handles stops until every call is repaired, and returns whether that came within the limit.
  bool Settle(Duration limit);
  void Handle(const siginfo_t& news);
  void AskToStop(pid_t tid, Thread& thread);
  // `thread` may be null.
  void Resume(pid_t tid, Thread* thread, int signal = 0) const;
  void HandleExit(pid_t tid);
  // Returns whether the new program is a Python that we were told of.
  bool HandleExec(pid_t pid);
  void LetGo(pid_t pid, pid_t tid);
  void ReportSwitches(pid_t tid, Thread& thread, Time now);
  void AnnounceName(pid_t tid, Thread& thread, Time time);
  void Sample(pid_t tid, Thread& thread);

  const SamplingPlan& plan_;
  EventQueue& queue_;
  TracedSpans* const python_spans_;
  absl::node_hash_map<pid_t, Thread> threads_;
  absl::node_hash_map<pid_t, TracedProcess> processes_;
  absl::flat_hash_set<pid_t> watched_;  // The threads that a round looks at.
  IdleWatch idle_watch_;
  absl::flat_hash_set<pid_t> refused_;
  StackReader stack_reader_;
  PythonWalker python_walker_;
  bool has_seen_python_ = false;
  std::vector<Event> batch_;
  int awaited_stops_ = 0;
  int64_t seizures_ = 0;
  uint64_t round_ = 0;
  Time next_choice_;
  int64_t missed_periods_ = 0;
  bool command_exited_ = false;
  bool is_ending_ = false;
};

}  // namespace unspool
