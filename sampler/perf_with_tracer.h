#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"

namespace unspool {

// The perf sampler, except that it hands each CPython process to a tracer, which alone can read
// Python frames without BPF. Nothing is traced until a Python is seen.
absl::StatusOr<std::unique_ptr<EventSource>> OpenPerfWithTracer(const SamplingPlan& plan,
                                                                EventQueue& queue);

}  // namespace unspool
