#pragma once

#include <memory>
#include <vector>

#include "sampler/bpf/sample_reader.h"
#include "sampler/event_source.h"
#include "sampler/wall/activities.h"

struct waits_bpf;

namespace unspool {

// The scheduler and system call hooks of --wall.
class BpfWaitProbes {
 public:
  // Their events are appended to `batch`, as the reader is drained.
  static absl::StatusOr<std::unique_ptr<BpfWaitProbes>> Open(const SamplingPlan& plan,
                                                             std::vector<Event>& batch);

  BpfSampleReader& reader() { return *reader_; }
  void Start();
  void Stop();

 private:
  BpfWaitProbes(Target target, std::vector<Event>& batch);
  absl::Status Load(const SamplingPlan& plan);
  void TakeSample(const bpf_sample_record& record, Event event);

  const Target target_;
  std::vector<Event>& batch_;
  std::unique_ptr<waits_bpf, void (*)(waits_bpf*)> program_;
  std::unique_ptr<BpfSampleReader> reader_;
  Activities activities_;
};

}  // namespace unspool
