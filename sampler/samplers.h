#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"

namespace unspool {

struct Sampler {
  std::string_view name;
  std::string_view gives;
  absl::StatusOr<std::unique_ptr<EventSource>> (*open)(const SamplingPlan&, EventQueue&);
};

// Best first.
std::span<const Sampler> Samplers();

// `name` is a sampler's, or "auto" for the first that works. The error gives each one's reason.
absl::StatusOr<std::unique_ptr<EventSource>> OpenSource(std::string_view name,
                                                        const SamplingPlan& plan,
                                                        EventQueue& queue);

}  // namespace unspool
