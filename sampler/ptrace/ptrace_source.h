#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"
#include "sampler/ptrace/traced_spans.h"

namespace unspool {

// Samples by stopping running threads for a moment, where perf events are refused.
// SIGCHLD must be blocked in every thread of ours.
absl::StatusOr<std::unique_ptr<EventSource>> OpenPtraceSource(const SamplingPlan& plan,
                                                              EventQueue& queue);

// Traces only what ReadPython() names, beside perf events, and notes in `spans` when it did.
std::unique_ptr<EventSource> OpenPythonTracer(const SamplingPlan& plan, EventQueue& queue,
                                              TracedSpans& spans);

}  // namespace unspool
