#include "sampler/recorder.h"

#include <algorithm>

#include "base/status_macros.h"
#include "sampler/machine.h"
#include "sampler/pipeline.h"
#include "sampler/samplers.h"
#include "sampler/wall/wall_source.h"

namespace unspool {
namespace {

using std::chrono::milliseconds;

// Python frames are read only once the interpreter's mapping has come through, so we hurry at
// first.
constexpr milliseconds kEarlyDrainInterval(2);
constexpr milliseconds kEarlyTime(30);
// An event can reach its ring a little after its time was taken.
constexpr milliseconds kOrderingSlack(1);
constexpr milliseconds kLookAheadInterval(100);
constexpr milliseconds kChunkInterval(1000);

}  // namespace

Recorder::Recorder(RecorderOptions options)
    : plan_(std::move(options.plan)),
      symbolizer_(std::move(options.symbols)),
      log_(std::move(options.log)) {
  profile_.origin = std::move(options.origin);
}

absl::StatusOr<std::unique_ptr<Recorder>> Recorder::Open(RecorderOptions options) {
  if (!ProcIsOurs()) {
    return absl::FailedPreconditionError(
        "/proc is missing, or shows another PID namespace; mount it with: mount -t proc proc "
        "/proc");
  }
  RaiseDescriptorLimit();
  const std::string sampler = options.sampler;
  std::unique_ptr<Recorder> recorder(new Recorder(std::move(options)));
  const SamplingPlan& plan = recorder->plan_;
  const auto open = [&](EventQueue& queue) { return OpenSource(sampler, plan, queue); };
  ASSIGN_OR_RETURN(recorder->source_, plan.wall ? OpenWallSource(plan, recorder->queue_, open)
                                                : open(recorder->queue_));
  for (const int fd : recorder->source_->descriptors()) recorder->WakeOn(fd);
  return recorder;
}

Recorder::~Recorder() { StopPipeline(); }

void Recorder::Start() {
  start_ = Clock::now();
  Origin& origin = profile_.origin;
  origin.sampler = source_->traits().name;
  origin.host = HostName();
  origin.start_unix_ns = Duration(std::chrono::system_clock::now().time_since_epoch()).count();
  pipeline_ = std::make_unique<Pipeline>(plan_, start_, profile_, symbolizer_, *source_);
  source_->Start();
}

void Recorder::BeginWriting() {
  pipeline_thread_ = std::thread([this] { RunPipeline(); });
}

void Recorder::Pump(Time deadline) {
  Duration interval = source_->drain_interval();
  if (Clock::now() - start_ < kEarlyTime)
    interval = std::min<Duration>(interval, kEarlyDrainInterval);
  const milliseconds wait = std::chrono::ceil<milliseconds>(
      std::clamp<Duration>(deadline - Clock::now(), Duration(), interval));
  poll(watched_.data(), watched_.size(), static_cast<int>(wait.count()));
  const Time now = Clock::now();
  Drain();
  queue_.Release(now - kOrderingSlack);
}

void Recorder::Drain() {
  source_->Drain();
  const LostSamples lost = source_->lost();
  lost_in_rings_ = lost.ring_full;
  lost_in_queues_ = lost.queue_full;
  lost_unread_ = lost.unreadable;
}

int64_t Recorder::sample_count() const { return pipeline_->sample_count(); }

void Recorder::RunPipeline() {
  pthread_setname_np(pthread_self(), "pipeline");
  const auto flush = [&](Time now) {
    Origin& origin = profile_.origin;
    origin.duration_ns = (std::min(now, end_.load()) - start_).count();
    origin.lost = {.ring_full = lost_in_rings_,
                   .queue_full = lost_in_queues_ + queue_.dropped_samples(),
                   .unreadable = lost_unread_ + pipeline_->outdated_count()};
    log_.Flush(profile_);
  };
  flush(start_);  // So that the file opens from the first moment.
  Time next_chunk = start_ + kChunkInterval;
  Time next_look_ahead = start_ + kLookAheadInterval;
  std::vector<Event> batch;
  while (queue_.Pop(batch, next_chunk)) {
    for (const Event& event : batch) pipeline_->Process(event);
    const Time now = Clock::now();
    if (now >= next_look_ahead) {
      symbolizer_.LookAhead(profile_);
      next_look_ahead = now + kLookAheadInterval;
    }
    if (now >= next_chunk) {
      flush(now);
      pipeline_->ForgetEnded(batch.empty() ? now : batch.back().time);
      next_chunk = now + kChunkInterval;
    }
  }
  flush(Clock::now());
}

void Recorder::StopPipeline() {
  queue_.Close();
  if (pipeline_thread_.joinable()) pipeline_thread_.join();
}

Recording Recorder::Finish() {
  end_ = Clock::now();
  source_->Stop();
  Drain();
  StopPipeline();
  const SourceTraits traits = source_->traits();
  // Closing perf events waits on the kernel, so it is done while we name.
  const std::jthread closer([source = std::move(source_)]() mutable { source.reset(); });
  FrameNames names = symbolizer_.Name(profile_);
  pipeline_->FoldGlue(names);
  log_.Finish(profile_, names);
  return {std::move(profile_), traits, pipeline_->guessed_count(), log_.spool_status()};
}

}  // namespace unspool
