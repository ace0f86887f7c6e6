// pprof has no threads, so they travel as these labels.
#pragma once

#include <string_view>

namespace unspool {

inline constexpr std::string_view kPidLabel = "pid";
inline constexpr std::string_view kTidLabel = "tid";
inline constexpr std::string_view kProcessLabel = "process";
inline constexpr std::string_view kThreadLabel = "thread";

// Other writers' spellings too.
inline bool IsThreadNameLabel(std::string_view key) {
  return key == kThreadLabel || key == "thread name" || key == "thread_name";
}

}  // namespace unspool
