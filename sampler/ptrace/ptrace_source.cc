#include "sampler/ptrace/ptrace_source.h"

#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "base/status_macros.h"
#include "sampler/ptrace/tracer.h"

namespace unspool {
namespace {

// A stop usually comes sooner than we could go to sleep and be woken.
constexpr auto kLongestSpin = std::chrono::microseconds(40);
// Processes can join a cgroup or a namespace from outside.
constexpr auto kRescanInterval = std::chrono::milliseconds(250);

void SleepUntilNewsOr(Time deadline) {
  const Duration wait = deadline - Clock::now();
  if (wait <= Duration::zero()) return;
  sigset_t news;
  sigemptyset(&news);
  sigaddset(&news, SIGCHLD);
  const timespec timeout{wait.count() / 1'000'000'000, wait.count() % 1'000'000'000};
  sigtimedwait(&news, nullptr, &timeout);
}

// Runs a Tracer on a thread of its own.
class PtraceSource final : public EventSource {
 public:
  PtraceSource(SamplingPlan plan, EventQueue& queue)
      : plan_(std::move(plan)), is_sampling_(plan_.starts_at_exec), thread_([&] { Run(queue); }) {}
  ~PtraceSource() override { PtraceSource::Stop(); }

  absl::Status AwaitSeizure() { return seizure_.get(); }

  SourceTraits traits() const override { return {"ptrace", true, kLargestStackCopy}; }
  LostSamples lost() const override { return {.unreadable = missed_periods_}; }
  void Start() override { is_sampling_ = true; }

  void Stop() override {
    if (!thread_.joinable()) return;
    is_stopping_ = true;
    pthread_kill(thread_.native_handle(), SIGCHLD);
    thread_.join();
  }

  void WidenCopy(pid_t pid, uint64_t bytes) override {
    const std::lock_guard lock(mutex_);
    widenings_.emplace_back(pid, bytes);
  }

 private:
  void Run(EventQueue& queue) {
    Tracer tracer(plan_, queue);
    const absl::Status status = tracer.SeizeTarget();
    seized_.set_value(status);
    Time next_round = Clock::now();
    Time next_rescan = next_round + kRescanInterval;
    bool has_begun = plan_.starts_at_exec;
    while (status.ok() && !is_stopping_) {
      const bool has_more_stops = tracer.HandleStops();
      if (const Time now = Clock::now(); now >= next_round) {
        if (is_sampling_) {
          if (!std::exchange(has_begun, true)) tracer.SkipTime();
          SampleRound(tracer, now);
        }
        // Looking at very many threads may take a third of our time at most.
        next_round = std::max(next_round + plan_.period(), now + 3 * looking_);
      }
      if (plan_.target.pids.empty() && next_round >= next_rescan) {
        tracer.SeizeTarget().IgnoreError();  // Those that it did seize are sampled.
        next_rescan = Clock::now() + kRescanInterval;
      }
      if (has_begun) missed_periods_ = tracer.missed_periods();
      if (!has_more_stops) SleepUntilNewsOr(next_round);
    }
  }

  void SampleRound(Tracer& tracer, Time now) {
    tracer.RequestSamples(now);
    const Time asked = Clock::now();
    looking_ = std::min<Duration>(asked - now, std::chrono::milliseconds(10));
    while (tracer.awaits_stops() && Clock::now() < asked + kLongestSpin) tracer.HandleStops();
    const std::lock_guard lock(mutex_);
    for (const auto& [pid, bytes] : widenings_) tracer.WidenCopy(pid, bytes);
    widenings_.clear();
  }

  const SamplingPlan plan_;
  std::atomic<bool> is_sampling_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int64_t> missed_periods_ = 0;
  std::promise<absl::Status> seized_;
  std::future<absl::Status> seizure_ = seized_.get_future();
  std::mutex mutex_;
  std::vector<std::pair<pid_t, uint64_t>> widenings_;  // Guarded by mutex_.
  Duration looking_{};                                 // The tracer thread's own.
  std::thread thread_;                                 // Last, since it uses the rest at once.
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventSource>> OpenPtraceSource(const SamplingPlan& plan,
                                                              EventQueue& queue) {
  if (plan.extra_counter) {
    return absl::UnavailableError("it samples on the clock only; leave out -e " +
                                  plan.extra_counter->name);
  }
  auto source = std::make_unique<PtraceSource>(plan, queue);
  RETURN_IF_ERROR(source->AwaitSeizure());
  return source;
}

}  // namespace unspool
