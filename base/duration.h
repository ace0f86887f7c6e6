#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/clock.h"

namespace unspool {

// "500ms", "30s", "1h30m" or "7d". A bare number is seconds. It is never negative.
absl::StatusOr<Duration> ParseDuration(std::string_view text);

}  // namespace unspool
