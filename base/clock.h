#pragma once

#include <chrono>

namespace unspool {

// CLOCK_MONOTONIC, on which every event is timed.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;

}  // namespace unspool
