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

// Where an adapter, or the interpreter's entry to a method, holds the way back to its caller. They
// move arguments over stale slots, so a word that looks like a return address proves nothing.
struct Handover {
  enum class Stage : uint8_t {
    kUnknown,     // The code jumps away without moving the return address again.
    kOutOfSight,  // The bytes end before they show anything.
    kUntouched,   // The return address is where the call put it.
    kRealigned,   // It is there too, and r13 points to it while rsp is aligned for the VM.
    kPopped,      // It is in rax, and rsp is the caller's.
    kInTransit,   // It is in rax, and r13 is the caller's rsp.
    kPushedBack,  // It is on top of the stack again, and r13 is the caller's rsp.
  };

  Stage stage = Stage::kUnknown;
  int32_t pushed_bytes = 0;  // On top of an untouched one, as by a collector's barrier.
};
// Going by what the code does next.
Handover FindHandover(ByteSpan code);

bool EndsWithCall(ByteSpan code);
// `ret`, perhaps after setting a result or dropping a word.
bool IsAboutToReturn(ByteSpan code);
// Whether all that is on the stack, in a prologue or else an epilogue, is the frame record.
bool HasOnlyRecord(ByteSpan code, bool is_in_prologue);
// C2 makes room for a small frame first, and then stores rbp in it.
bool IsAboutToStoreRbp(ByteSpan code);

}  // namespace unspool::hotspot
