#include "sampler/perf_with_tracer.h"

#include "base/status_macros.h"
#include "sampler/perf/event_set.h"
#include "sampler/ptrace/ptrace_source.h"

namespace unspool {
namespace {

class PerfWithTracer final : public EventSource {
 public:
  PerfWithTracer(const SamplingPlan& plan, std::unique_ptr<PerfEventSet> events, EventQueue& queue)
      : events_(std::move(events)), queue_(queue), tracer_(OpenPythonTracer(plan, queue, spans_)) {}

  SourceTraits traits() const override {
    return {"perf", events_->sees_kernel(), events_->stack_bytes(), /*may_trace=*/true};
  }

  void Start() override {
    events_->Start();
    tracer_->Start();
  }

  void Stop() override {
    events_->Stop();
    tracer_->Stop();
  }

  std::vector<int> descriptors() const override { return events_->descriptors(); }

  LostSamples lost() const override {
    return {.ring_full = events_->lost_records(), .unreadable = tracer_->lost().unreadable};
  }

  void Drain() override {
    events_->Drain(batch_);
    std::erase_if(batch_, [&](const Event& event) {
      const auto* sample = std::get_if<SampleEvent>(&event.what);
      return sample != nullptr && !sample->of_extra_counter && spans_.Covers(event.pid, event.time);
    });
    queue_.Push(batch_);
  }

  void WidenCopy(pid_t pid, uint64_t bytes) override { tracer_->WidenCopy(pid, bytes); }
  void ReadPython(pid_t pid, const python_process& python) override {
    tracer_->ReadPython(pid, python);
  }

 private:
  std::unique_ptr<PerfEventSet> events_;
  EventQueue& queue_;
  TracedSpans spans_;
  std::unique_ptr<EventSource> tracer_;
  std::vector<Event> batch_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventSource>> OpenPerfWithTracer(const SamplingPlan& plan,
                                                                EventQueue& queue) {
  ASSIGN_OR_RETURN(auto events, PerfEventSet::Open(plan, PerfEventSet::kNoProgram));
  return std::make_unique<PerfWithTracer>(plan, std::move(events), queue);
}

}  // namespace unspool
