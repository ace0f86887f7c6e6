#include "sampler/ptrace/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>

#include "sampler/procfs.h"
#include "sampler/ptrace/exit_collector.h"
#include "sampler/ptrace/x86_64_interrupted_call.h"
#include "sampler/refusals.h"
#include "unwind/runtimes/python/interpreter.h"

namespace unspool {
namespace {

// Not PTRACE_O_EXITKILL: the target outlives us.
constexpr long kTraceOptions = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                               PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
constexpr int kSystemCallStop = SIGTRAP | 0x80;

// Any news of a tracee, or of all of this thread's for -1. It stays there to be seen again.
std::optional<siginfo_t> PeekAtTracee(pid_t tid) {
  siginfo_t news{};
  waitid(tid < 0 ? P_ALL : P_PID, tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD);
  return news.si_pid != 0 ? std::optional(news) : std::nullopt;
}

bool IsOurTracee(pid_t tid) { return ReadStatusNumber(tid, "TracerPid") == gettid(); }

// Nothing if it has exited.
std::optional<char> ReadLiveState(pid_t pid, pid_t tid) {
  const std::optional<TaskStat> stat = ReadTaskStat(ThreadPath(pid, tid, "stat"));
  if (!stat || stat->state == 'Z' || stat->state == 'X') return std::nullopt;
  return stat->state;
}

bool IsStopSignal(int number) {
  return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// Unlike the wall clock, it does not blame a copy for time in which we had no CPU.
Duration OwnCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

void UndoWakeup(pid_t tid, int signal) {
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0) return;
  UndoInterruptedWait(tid, registers);
  UndoFillShortenedBySignal(tid, registers, signal);
}

}  // namespace

Tracer::~Tracer() {
  // Our exit would leave a wakeup unrepaired: the kernel's own, of a thread that it lets go at a
  // call's entry, or that of an ignored signal. Threads that may meet one are let go at a stop.
  is_ending_ = true;
  const Time lately = Clock::now() - std::chrono::seconds(1);
  for (auto& [tid, thread] : threads_) {
    if (thread.is_awaited || thread.writes.is_in_write()) continue;
    if (thread.signalled_at > lately || (thread.stops_at_calls && thread.meter.IsRunnable()))
      AskToStop(tid, thread);
  }
  if (Settle(std::chrono::milliseconds(300))) return;
  for (auto& [tid, thread] : threads_) {
    thread.writes.GiveUp();
    if (thread.writes.is_finishing() && !thread.is_awaited) AskToStop(tid, thread);
  }
  if (!Settle(std::chrono::seconds(30))) {
    queue_.PushNotice("a traced thread got no CPU for 30 s, and its system call may end early");
  }
}

bool Tracer::Settle(Duration limit) {
  const Time deadline = Clock::now() + limit;
  const auto needs_us = [](const auto& entry) {
    const auto& [tid, thread] = entry;
    if (!thread.is_awaited && !thread.writes.is_finishing()) return false;
    const std::optional<char> state = ReadLiveState(thread.pid, tid);
    return state && (state != 'D' || thread.writes.is_finishing());  // Nothing wakes it from D.
  };
  do {
    HandleStopsOf(Whose::kAll);
    if (std::ranges::none_of(threads_, needs_us)) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  } while (Clock::now() < deadline);
  return false;
}

absl::Status Tracer::SeizeTarget() {
  // The processes that a traced one starts are traced from birth, so this soon finds no more.
  for (int64_t before = -1; std::exchange(before, seizures_) != seizures_;) {
    for (const pid_t pid : plan_.target.ListProcesses()) {
      const int error = refused_.contains(pid) ? 0 : SeizeAllThreads(pid);
      if (error == 0) continue;
      if (error == EMFILE) return ExplainDescriptorShortage(plan_.target, 2);
      if (plan_.target.Requires(pid)) return ExplainPtraceRefusal(error, pid);
      refused_.insert(pid);
    }
  }
  return absl::OkStatus();
}

void Tracer::ReadPython(pid_t pid, const python_process& python) {
  has_seen_python_ = true;
  if (traces_python_alone() && !processes_.contains(pid)) {
    // The news is some milliseconds old, and it may exec something else at any moment.
    const auto is_python = [&] {
      return std::ranges::any_of(
          ListThreads(pid), [&](pid_t tid) { return HoldsPython(ProcessMemory(tid), python); });
    };
    if (!is_python()) return;
    const int error = SeizeAllThreads(pid);
    if (error != 0) {
      queue_.PushNotice(
          "Python frames are missing while a process cannot be traced: without BPF they are read "
          "through ptrace, but " +
          std::string(ExplainPtraceRefusal(error, pid).message()));
    }
    if (!processes_.contains(pid)) return;
    python_spans_->Begin(pid);
    if (!is_python()) return;  // Then it is let go at its first sample.
    queue_.PushNotice(
        "Python processes were sampled through ptrace, which gets in the way of debuggers, "
        "LeakSanitizer and setuid programs; sudo avoids that, as does --sampler perf, which gives "
        "native frames only");
  }
  if (const auto found = processes_.find(pid); found != processes_.end()) {
    found->second.set_python(python);
  }
}

int Tracer::SeizeAllThreads(pid_t pid) {
  for (int64_t before = -1; std::exchange(before, seizures_) != seizures_;) {
    std::vector<pid_t> untraced = ListThreads(pid);
    std::erase_if(untraced, [&](pid_t tid) { return threads_.contains(tid); });
    if (untraced.empty()) break;
    std::optional<ExitCollector> exits;
    int error = 0;
    for (auto tid = untraced.begin(); tid != untraced.end() && error == 0; ++tid) {
      if (!exits && *tid != pid) exits.emplace(pid);
      error = Seize(pid, *tid);
    }
    for (const pid_t tid : exits ? exits->Finish() : std::vector<pid_t>()) Forget(tid);
    if (error == 0 && threads_.contains(pid) && !IsOurTracee(pid)) {
      // A thread that we had not reached has exec'd, and taken the first thread's ID.
      Forget(pid, {.is_exec = true});
      processes_.erase(pid);
      error = Seize(pid, pid);
    }
    if (error != 0) return error;
  }
  return 0;
}

int Tracer::Seize(pid_t pid, pid_t tid) {
  // A child of vfork() only execs, and a setuid program must not be traced when it starts.
  const long options = kTraceOptions & ~(traces_python_alone() ? PTRACE_O_TRACEVFORK : 0);
  bool is_seized = ptrace(PTRACE_SEIZE, tid, 0, options) == 0;
  // It may have waited for an exec, and then been refused for the thread that the exec replaced.
  if (!is_seized) is_seized = ptrace(PTRACE_SEIZE, tid, 0, options) == 0;
  if (!is_seized) {
    const int error = errno;
    // The same error serves for a thread that has exited, and for one that we trace already.
    return error == ESRCH || !ReadLiveState(pid, tid) || IsOurTracee(tid) ? 0 : error;
  }
  ++seizures_;
  Thread* thread = Adopt(pid, tid, false);
  if (thread == nullptr) return errno == ENOENT && !IsAlive(tid) ? 0 : errno;
  thread->is_sampleable = traces_python_alone() || plan_.target.kind != Target::Kind::kCommand;
  return 0;
}

Tracer::Thread* Tracer::Adopt(pid_t pid, pid_t tid, bool is_newborn) {
  ThreadMeter meter(pid, tid, plan_.period(), is_newborn);
  if (!meter.valid()) return nullptr;
  processes_.try_emplace(pid, pid);
  watched_.insert(tid);
  idle_watch_.StartOver(pid);
  return &threads_.try_emplace(tid, Thread{pid, std::move(meter)}).first->second;
}

Tracer::Thread* Tracer::FindOrAdopt(pid_t tid) {
  if (const auto found = threads_.find(tid); found != threads_.end()) return &found->second;
  const auto pid = static_cast<pid_t>(ReadStatusNumber(tid, "Tgid").value_or(tid));
  Thread* thread = Adopt(pid, tid, true);
  if (thread != nullptr && pid == tid && has_seen_python_) {
    const auto parent = processes_.find(ReadStatusNumber(pid, "PPid").value_or(0));
    if (parent != processes_.end()) processes_.at(pid).set_python(parent->second.python());
    if (traces_python_alone()) python_spans_->Begin(pid);
  }
  return thread;
}

void Tracer::AdoptChildOf(pid_t tid) {
  unsigned long message = 0;
  if (ptrace(PTRACE_GETEVENTMSG, tid, 0, &message) != 0) return;
  const auto child = static_cast<pid_t>(message);
  if (!threads_.contains(child) && IsOurTracee(child)) FindOrAdopt(child);
}

void Tracer::Forget(pid_t tid, ExitEvent exit) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  const Thread& thread = found->second;
  awaited_stops_ -= thread.is_awaited ? 1 : 0;
  if (!traces_python_alone() && (plan_.wall || !thread.announced_name.empty() || tid == thread.pid))
    batch_.push_back({Clock::now(), thread.pid, tid, exit});
  queue_.Push(batch_);
  threads_.erase(found);
  watched_.erase(tid);
}

void Tracer::RequestSamples(Time now) {
  // Idle threads take turns to be looked at, a few in each period, and each within 128 periods.
  const uint64_t turns = std::min<uint64_t>(1 + threads_.size() / 4, 128);
  const uint64_t round = now.time_since_epoch() / plan_.period();
  const uint64_t rounds_passed = round - std::exchange(round_, round);
  for (const pid_t tid : watched_) {
    Thread& thread = threads_.at(tid);
    if (!thread.is_sampleable || thread.is_awaited || thread.call_stops_left > 0) continue;
    if (!thread.meter.IsLively(now) && (tid + round) % turns < rounds_passed)
      thread.meter.Poll(now);
    if (reports_switches()) ReportSwitches(tid, thread, now);
    if (!thread.meter.IsLively(now) || now < thread.rested_at || !thread.meter.IsDue(now)) continue;
    if (!thread.writes.is_in_write()) AskToStop(tid, thread);
  }
  if (now >= next_choice_) ChooseWatched(now, static_cast<int64_t>(turns + 1) * plan_.period());
}

void Tracer::ChooseWatched(Time now, Duration sweep) {
  // A few threads are found sooner by their turns than by a choice in every so many periods.
  constexpr size_t kFewThreads = 64;
  next_choice_ = now + std::max(16 * plan_.period(), sweep / 4);
  if (threads_.size() > kFewThreads) {
    for (auto& [tid, thread] : threads_) idle_watch_.Count(thread.pid, thread.meter, now);
  }
  idle_watch_.Conclude(now + sweep);
  for (auto& [tid, thread] : threads_) {
    const bool is_idle = reports_switches() ? thread.switches.SleepsOn(thread.meter, now)
                                            : !thread.meter.IsLively(now);
    if (!is_idle || idle_watch_.Suspects(thread.pid, now)) {
      watched_.insert(tid);
    } else if (watched_.erase(tid) != 0) {
      thread.meter.Rest();
    }
  }
}

void Tracer::AskToStop(pid_t tid, Thread& thread) {
  thread.is_awaited = ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
  awaited_stops_ += thread.is_awaited ? 1 : 0;
}

void Tracer::Resume(pid_t tid, Thread* thread, int signal) const {
  const bool stops_at_calls =
      thread != nullptr &&
      (is_ending_ ? thread->writes.is_in_write()
                  : thread->call_stops_left > 0 || thread->writes.wants_call_stops());
  if (thread != nullptr) thread->stops_at_calls = stops_at_calls;
  const bool lets_go = is_ending_ && thread != nullptr && !thread->is_at_call;
  const auto request = lets_go ? PTRACE_DETACH : PTRACE_CONT;
  ptrace(stops_at_calls ? PTRACE_SYSCALL : request, tid, 0, signal);
}

void Tracer::ReportSwitches(pid_t tid, Thread& thread, Time now) {
  const auto switches = thread.switches.Observe(thread.meter, now);
  if (switches.empty()) return;
  // The stack of a wait is read by others, and needs the mappings as ours do.
  const Time first = switches.front().time;
  processes_.try_emplace(thread.pid, thread.pid).first->second.Update(tid, first, batch_);
  AnnounceName(tid, thread, first);
  for (const auto& [time, change] : switches) batch_.push_back({time, thread.pid, tid, change});
  queue_.Push(batch_);
}

void Tracer::AnnounceName(pid_t tid, Thread& thread, Time time) {
  if (traces_python_alone() || thread.announced_name == thread.meter.name()) return;
  thread.announced_name = thread.meter.name();
  batch_.push_back({time, thread.pid, tid, RenameEvent{thread.announced_name}});
}

bool Tracer::HandleStops() {
  constexpr int kMostAtOnce = 16;
  for (int handled = 0; handled < kMostAtOnce; ++handled) {
    const std::optional<siginfo_t> news = command_exited_ ? std::nullopt : PeekAtTracee(-1);
    if (!news) return false;
    Handle(*news);
  }
  HandleStopsOf(Whose::kAwaited);  // Or they would queue behind a flood of births and exits.
  return true;
}

void Tracer::HandleStopsOf(Whose whose) {
  std::vector<pid_t> chosen;
  for (const auto& [tid, thread] : threads_) {
    if (whose == Whose::kAll || thread.is_awaited) chosen.push_back(tid);
  }
  for (const pid_t tid : chosen) {
    if (const auto news = PeekAtTracee(tid)) Handle(*news);
  }
}

void Tracer::Handle(const siginfo_t& news) {
  const pid_t tid = news.si_pid;
  if (news.si_code != CLD_TRAPPED) return HandleExit(tid);
  const int signal = news.si_status & 0xff;
  const int event = news.si_status >> 8;
  if (event == PTRACE_EVENT_EXEC) {
    const bool is_python = HandleExec(tid);
    if (traces_python_alone() && !is_python) return LetGo(tid, tid);
  }
  Thread* thread = FindOrAdopt(tid);
  // Any stop uses up our request for one.
  const bool was_awaited = thread != nullptr && std::exchange(thread->is_awaited, false);
  awaited_stops_ -= was_awaited ? 1 : 0;
  if (thread != nullptr) thread->is_at_call = signal == kSystemCallStop;
  if (event == PTRACE_EVENT_FORK && has_seen_python_) AdoptChildOf(tid);

  if (signal == kSystemCallStop) {
    if (thread == nullptr) return Resume(tid, thread);
    // The wakeup outlives this stop and still cuts the call short. Only at a stop of our own, on
    // the way back to the program, can that be undone.
    if (was_awaited) AskToStop(tid, *thread);
    thread->call_stops_left = std::max(thread->call_stops_left - 1, 0);
    // The time in a write that we did not stop goes to its caller.
    return thread->writes.OnCallStop(tid, was_awaited) ? Sample(tid, *thread) : Resume(tid, thread);
  }
  if (thread != nullptr) thread->call_stops_left = 0;
  if (thread != nullptr && (event != PTRACE_EVENT_STOP || IsStopSignal(signal))) {
    thread->writes.LeaveShort(tid);
  }
  if (event == 0) {
    // A signal that the thread ignores wakes it only because it is traced.
    UndoWakeup(tid, signal);
    if (thread != nullptr) thread->signalled_at = Clock::now();
    Resume(tid, thread, thread != nullptr && thread->writes.TakesBack(signal) ? 0 : signal);
  } else if (event == PTRACE_EVENT_STOP && IsStopSignal(signal)) {
    ptrace(PTRACE_LISTEN, tid, 0, 0);  // Job control: it stays stopped until SIGCONT.
  } else if (event == PTRACE_EVENT_STOP && was_awaited) {
    Sample(tid, *thread);
  } else {
    if (event == PTRACE_EVENT_STOP) UndoWakeup(tid, SIGCONT);
    Resume(tid, thread);
  }
}

void Tracer::HandleExit(pid_t tid) {
  if (const auto found = threads_.find(tid);
      found != threads_.end() && found->second.is_sampleable) {
    // The last period ends in the exit itself, where there is no stack to take.
    missed_periods_ += std::max<int64_t>(found->second.meter.CountPeriods(Clock::now()) - 1, 0);
  }
  Forget(tid);
  processes_.erase(tid);  // The first thread's exit is reported after all the others'.
  if (traces_python_alone()) python_spans_->End(tid);
  if (plan_.target.kind == Target::Kind::kCommand && plan_.target.Requires(tid)) {
    command_exited_ = true;  // Its status is the recorder's to collect.
  } else {
    waitpid(tid, nullptr, __WALL | WNOHANG);  // Only now does its real parent hear of it.
  }
}

bool Tracer::HandleExec(pid_t pid) {
  // Whichever thread called exec now has the first thread's ID. If that is new to it, the kernel
  // takes no request for it until this stop has been collected, and not merely peeked at.
  siginfo_t collected{};
  waitid(P_PID, pid, &collected, WSTOPPED | WNOHANG | __WALL);
  unsigned long former_tid = 0;
  ptrace(PTRACE_GETEVENTMSG, pid, 0, &former_tid);
  Forget(static_cast<pid_t>(former_tid), {.is_exec = true});
  Forget(pid, {.is_exec = true});
  const auto former = processes_.extract(pid);
  Thread* thread = Adopt(pid, pid, true);
  if (thread == nullptr) return false;
  thread->meter.Skip(Clock::now());
  // The news of the new program's Python can reach us before this stop does.
  const std::optional<python_process> python = former ? former.mapped().python() : std::nullopt;
  if (!python || !HoldsPython(ProcessMemory(pid), *python)) return false;
  processes_.at(pid).set_python(python);
  return true;
}

void Tracer::LetGo(pid_t pid, pid_t tid) {
  Forget(tid);
  processes_.erase(pid);
  python_spans_->End(pid);
  ptrace(PTRACE_DETACH, tid, 0, 0);
}

void Tracer::Sample(pid_t tid, Thread& thread) {
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0) return;  // It was killed.
  UndoInterruptedWait(tid, registers);
  if (UndoShortenedFill(tid, registers)) thread.call_stops_left = 2;  // Its entry and its exit.
  if (!thread.is_at_call) thread.writes.FinishIfShortened(tid, registers);
  const Time time = Clock::now();
  const int64_t periods = thread.meter.CountPeriods(time);
  TracedProcess& process = processes_.try_emplace(thread.pid, thread.pid).first->second;
  if (traces_python_alone() && !process.python()) {
    return thread.writes.is_finishing() ? Resume(tid, &thread) : LetGo(thread.pid, tid);
  }
  SampleEvent sample;
  const Duration spent_before = OwnCpuTime();
  if (periods > 0) sample = process.Capture(tid, registers, stack_reader_);
  if (periods > 0 && process.python()) {
    python_walker_.Walk(*process.python(), tid, registers.fs_base, thread.python,
                        process.python_states());
  }
  const Duration copying = OwnCpuTime() - spent_before;
  if (reports_switches()) thread.switches.NoteResume(thread.meter, Clock::now());
  Resume(tid, &thread);
  if (periods == 0) return;
  if (process.python()) sample.runtime_capture = python_walker_.Finish(thread.python);

  if (traces_python_alone()) process.SkipDescription();
  // The time of a dropped sample goes to the next one.
  if (traces_python_alone() || process.Describe(tid, time, batch_)) {
    AnnounceName(tid, thread, time);
    sample.weight = periods;
    thread.meter.Account(periods);
    batch_.push_back({time, thread.pid, tid, std::move(sample)});
  }
  queue_.Push(batch_);
  thread.rested_at =
      std::max(time + thread.copy_budget.RestAfter(copying, time), process.rested_at());
}

void Tracer::SkipTime() {
  missed_periods_ = 0;
  for (auto& [tid, thread] : threads_) thread.meter.Skip(Clock::now());
}

void Tracer::WidenCopy(pid_t pid, uint64_t bytes) {
  if (const auto found = processes_.find(pid); found != processes_.end()) {
    found->second.set_blind_copy(bytes);
  }
}

}  // namespace unspool
