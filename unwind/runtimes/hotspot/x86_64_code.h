// The few instructions of HotSpot's own that a walk must know by their bytes.
#pragma once

#include <optional>

#include "base/byte_reader.h"

namespace unspool::hotspot {

inline constexpr size_t kStubPrologueSize = 16;

// The offset of `push rbp; mov rbp, rsp`.
std::optional<size_t> FindRecordPush(ByteSpan code);
// Likewise, where the interpreter has just pushed the return address back.
std::optional<size_t> FindInterpreterRecordPush(ByteSpan code);

bool EndsWithCall(ByteSpan code);
// `ret`, perhaps after setting a result.
bool IsAboutToReturn(ByteSpan code);
// Whether all that is on the stack, in a prologue or else an epilogue, is the frame record.
bool HasOnlyRecord(ByteSpan code, bool is_in_prologue);
// C2 makes room for a small frame first, and then stores rbp in it.
bool IsAboutToStoreRbp(ByteSpan code);

}  // namespace unspool::hotspot
