#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"

namespace unspool {

// Samples with a BPF program on each perf event, which copies just the live stack, at any depth.
absl::StatusOr<std::unique_ptr<EventSource>> OpenBpfSource(const SamplingPlan& plan,
                                                           EventQueue& queue);

}  // namespace unspool
