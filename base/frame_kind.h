#pragma once

#include <cstdint>

namespace unspool {

// What sort of code a frame ran. Recordings store these numbers, so they never change.
enum class FrameKind : uint8_t {
  kNative = 0,
  kInlined = 1,  // Into its parent frame, by a compiler or a JIT.
  kKernel = 2,
  kJit = 3,
  kInterpreted = 4,
  kMarker = 5,  // Not code: `[truncated]`, or a process's name.
  kLast = kMarker,
};

}  // namespace unspool
