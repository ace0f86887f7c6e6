// The bytes around a .spool file's chunks, and the codings that its writer and reader share.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/index.h"

namespace unspool::spool {

// The high bit and the line ending show a file that was handled as text.
inline constexpr std::string_view kMagic = "\x89SPOOL\r\n";
inline constexpr uint32_t kVersion = 1;
// Decompressed. The writer stays far below it.
inline constexpr uint64_t kLargestChunk = 256 << 20;

struct ChunkHeader {
  uint32_t size;      // Of the zstd frame that follows.
  uint32_t checksum;  // Its CRC-32.
};

template <typename Tag>
uint32_t EncodeOptional(Index<Tag> id) {
  return id.value() + 1;  // None wraps to 0.
}

// Turns a column into the differences between its rows, or back.
class Steps {
 public:
  int64_t StepTo(uint64_t value) {
    return static_cast<int64_t>(value - std::exchange(last_, value));
  }
  uint64_t Take(int64_t step) { return last_ += static_cast<uint64_t>(step); }

 private:
  uint64_t last_ = 0;
};

}  // namespace unspool::spool
