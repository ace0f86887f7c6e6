#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"

namespace unspool {

// Samples by stopping running threads for a moment, where perf events are refused.
// SIGCHLD must be blocked in every thread of ours.
absl::StatusOr<std::unique_ptr<EventSource>> OpenPtraceSource(const SamplingPlan& plan,
                                                              EventQueue& queue);

}  // namespace unspool
