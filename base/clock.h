#pragma once

#include <chrono>
#include <ctime>

namespace unspool {

// CLOCK_MONOTONIC, on which every event is timed.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;

// Where a file's modification or change time falls on that clock.
inline Time TimeOfFileStamp(const timespec& stamp) {
  const Duration since_epoch = std::chrono::seconds(stamp.tv_sec) + Duration(stamp.tv_nsec);
  return Clock::now() - (std::chrono::system_clock::now().time_since_epoch() - since_epoch);
}

}  // namespace unspool
