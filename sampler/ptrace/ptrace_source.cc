#include "sampler/ptrace/ptrace_source.h"

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "base/status_macros.h"
#include "sampler/machine.h"
#include "sampler/ptrace/tracer.h"

namespace unspool {
namespace {

// A stop usually comes sooner than we could go to sleep and be woken.
constexpr auto kLongestSpin = std::chrono::microseconds(40);
// Processes can join a cgroup or a namespace from outside.
constexpr auto kRescanInterval = std::chrono::milliseconds(250);

// Returns whether a tracee may have news.
bool SleepUntilNewsOr(Time deadline) {
  const Duration wait = deadline - Clock::now();
  if (wait <= Duration::zero()) return true;
  sigset_t news;
  sigemptyset(&news);
  sigaddset(&news, SIGCHLD);
  const timespec timeout{wait.count() / 1'000'000'000, wait.count() % 1'000'000'000};
  return sigtimedwait(&news, nullptr, &timeout) == SIGCHLD;
}

// Runs a Tracer on a thread of its own.
class PtraceSource final : public EventSource {
 public:
  // For `python_spans`, see Tracer. With them the thread starts at the first Python.
  PtraceSource(SamplingPlan plan, EventQueue& queue, TracedSpans* python_spans)
      : plan_(std::move(plan)),
        queue_(queue),
        python_spans_(python_spans),
        is_sampling_(plan_.starts_at_exec),
        has_begun_(plan_.starts_at_exec) {
    if (python_spans == nullptr) thread_ = std::thread([this] { Run(); });
  }
  ~PtraceSource() override { PtraceSource::Stop(); }

  absl::Status AwaitSeizure() { return seizure_.get(); }

  SourceTraits traits() const override {
    return {"ptrace", true, kLargestStackCopy, /*may_trace=*/true};
  }
  LostSamples lost() const override { return {.unreadable = missed_periods_}; }

  // It waits, or a tracer that is short of CPU would write off time that belongs to the recording.
  void Start() override {
    is_sampling_ = true;
    if (python_spans_ != nullptr) return;
    pthread_kill(thread_.native_handle(), SIGCHLD);
    has_begun_.wait(false);
  }

  void Stop() override {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    if (!thread_.joinable()) return;
    pthread_kill(thread_.native_handle(), SIGCHLD);
    thread_.join();
  }

  void WidenCopy(pid_t pid, uint64_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (is_stopping_ || !thread_.joinable()) return;
    errands_.emplace_back([=](Tracer& tracer) { tracer.WidenCopy(pid, bytes); });
  }

  void ReadPython(pid_t pid, const python_process& python) override {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return;
    errands_.emplace_back([=](Tracer& tracer) { tracer.ReadPython(pid, python); });
    if (!thread_.joinable()) thread_ = std::thread([this] { Run(); });
    pthread_kill(thread_.native_handle(), SIGCHLD);
  }

 private:
  void Run() {
    AskForPromptWakeups();
    signal(SIGCHLD, SIG_DFL);  // Were it ignored, no stop would be announced.
    Tracer tracer(plan_, queue_, python_spans_);
    const bool traces_all = python_spans_ == nullptr;
    const absl::Status status = traces_all ? tracer.SeizeTarget() : absl::OkStatus();
    seized_.set_value(status);
    Time next_round = Clock::now();
    Time next_rescan = next_round + kRescanInterval;
    bool has_news = true;  // Asking without cause is dear: the kernel looks at every tracee.
    while (status.ok() && !is_stopping_) {
      RunErrands(tracer);
      if (is_sampling_ && !has_begun_) {
        tracer.SkipTime();
        has_begun_ = true;
        has_begun_.notify_one();
      }
      has_news = has_news && tracer.HandleStops();
      if (const Time now = Clock::now(); now >= next_round) {
        if (has_begun_) SampleRound(tracer, now);
        // Looking at very many threads may take a third of our time at most.
        next_round = std::max(next_round + plan_.period(), now + 3 * looking_);
      }
      if (traces_all && plan_.target.pids.empty() && next_round >= next_rescan) {
        tracer.SeizeTarget().IgnoreError();  // Those that it did seize are sampled.
        next_rescan = Clock::now() + kRescanInterval;
      }
      if (has_begun_) missed_periods_ = tracer.missed_periods();
      if (has_news) continue;
      has_news = SleepUntilNewsOr(tracer.is_idle() ? Clock::now() + kRescanInterval : next_round);
    }
  }

  void SampleRound(Tracer& tracer, Time now) {
    tracer.RequestSamples(now);
    const Time asked = Clock::now();
    looking_ = std::min<Duration>(asked - now, std::chrono::milliseconds(10));
    while (tracer.awaits_stops() && Clock::now() < asked + kLongestSpin) tracer.HandleStops();
  }

  void RunErrands(Tracer& tracer) {
    std::unique_lock lock(mutex_);
    const auto errands = std::exchange(errands_, {});
    lock.unlock();
    for (const auto& errand : errands) errand(tracer);
  }

  const SamplingPlan plan_;
  EventQueue& queue_;
  TracedSpans* const python_spans_;
  std::atomic<bool> is_sampling_;
  std::atomic<bool> has_begun_;  // The tracer has written off the CPU time before the start.
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int64_t> missed_periods_ = 0;
  std::promise<absl::Status> seized_;
  std::future<absl::Status> seizure_ = seized_.get_future();
  std::mutex mutex_;
  std::vector<std::function<void(Tracer&)>> errands_;  // Guarded by mutex_.
  Duration looking_{};                                 // The tracer thread's own.
  std::thread thread_;                                 // Started under mutex_, if not at once.
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventSource>> OpenPtraceSource(const SamplingPlan& plan,
                                                              EventQueue& queue) {
  if (plan.extra_counter) {
    return absl::UnavailableError("it samples on the clock only; leave out -e " +
                                  plan.extra_counter->name);
  }
  auto source = std::make_unique<PtraceSource>(plan, queue, nullptr);
  RETURN_IF_ERROR(source->AwaitSeizure());
  return source;
}

std::unique_ptr<EventSource> OpenPythonTracer(const SamplingPlan& plan, EventQueue& queue,
                                              TracedSpans& spans) {
  return std::make_unique<PtraceSource>(plan, queue, &spans);
}

}  // namespace unspool
