#pragma once

#include <cstdint>

namespace unspool {

// Why a stack walk stopped. Recordings store these numbers, so they never change.
enum class StackEnd : uint8_t {
  kNotRecorded = 0,     // An import that does not say.
  kWhole = 1,           // It reached a thread's or a fiber's entry.
  kNoUserStack = 2,     // Kernel frames only: neither whole nor truncated.
  kCopyExhausted = 3,   // The next frame lies beyond the stack bytes that were copied.
  kNoUnwindInfo = 4,    // Known code that nothing describes.
  kUnknownCode = 5,     // An address in no executable mapping that we know of.
  kUnreadableFile = 6,  // The mapped file could not be opened, or changed under us.
  kBadFrame = 7,        // The rules were damaged, or led somewhere impossible.
  kTooDeep = 8,         // The frame limit.
  kUnsupportedAbi = 9,  // A 32-bit process.
  kRuntimeFrame = 10,   // A language runtime's frame could not be stepped over.
  kCutByWriter = 11,    // An import marks it as truncated.
  kThreadMoved = 12,    // A blocked thread woke while its stack was being read.
  kLast = kThreadMoved,
};

constexpr bool IsTruncated(StackEnd end) { return end > StackEnd::kNoUserStack; }

}  // namespace unspool
