// The few instructions of HotSpot's own that a walk must know by their bytes.
#pragma once

#include <optional>

#include "unwind/runtimes/hotspot/vm.h"

namespace unspool::hotspot {

inline constexpr uint8_t kPushRbp = 0x55;

// Where `push rbp; mov rbp, rsp` is, among the first instructions of a stub.
std::optional<VirtualAddress> FindRecordPush(const Vm& vm, VirtualAddress entry);
// Its offset in a codelet, where the interpreter has just pushed the return address back.
std::optional<size_t> FindInterpreterRecordPush(ByteSpan code);

// How much lies on the stack beyond a frame of that size, going by what the code is about to take
// off before it jumps. A type check pushes arguments, and a collector's barrier saves registers.
uint32_t CountPushedBytes(ByteSpan code, uint32_t frame_size);

bool EndsWithCall(ByteSpan code);
// `ret`, perhaps after setting a result or dropping a word.
bool IsAboutToReturn(ByteSpan code);
// Whether all that is on the stack, in a prologue or else an epilogue, is the frame record.
bool HasOnlyRecord(ByteSpan code, bool is_in_prologue);
// C2 makes room for a small frame first, and then stores rbp in it.
bool IsAboutToStoreRbp(ByteSpan code);

}  // namespace unspool::hotspot
