// Maglev, the middle tier, writes no table of positions. But each check that can fail and each call
// that can deoptimise has an exit at the end of the code, and the relocations give each exit's
// position. Those places are exact. Code between two of them is put in the innermost inlined call
// that holds both.
#pragma once

#include <span>

#include "unwind/runtimes/v8/positions.h"

namespace unspool::v8 {

struct MaglevCode {
  ByteSpan instructions;
  ByteSpan safepoints;  // And whatever follows them.
  ByteSpan relocations;
  uint64_t first_exit;
  std::span<const SourcePosition> inlined_calls;  // By inlining.
};

// Empty unless the tables agree with each other.
PositionTable InferPositions(const MaglevCode& code);

}  // namespace unspool::v8
