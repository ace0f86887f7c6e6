#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"

namespace unspool {

using SourceOpener = std::function<absl::StatusOr<std::unique_ptr<EventSource>>(EventQueue&)>;

// Stands between another source and the queue. It finds the waits that the other cannot see, and
// turns what both know of each thread's states into ChargeEvents.
absl::StatusOr<std::unique_ptr<EventSource>> OpenWallSource(const SamplingPlan& plan,
                                                            EventQueue& queue,
                                                            const SourceOpener& open_inner);

}  // namespace unspool
