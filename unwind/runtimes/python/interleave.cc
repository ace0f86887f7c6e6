#include "unwind/runtimes/python/interleave.h"

#include <algorithm>

namespace unspool {
namespace {

using CodeRole = InterpreterCode::Role;

size_t NextEvalLoop(std::span<const CodeRole> roles, size_t from) {
  from = std::min(from, roles.size());
  return std::find(roles.begin() + static_cast<ptrdiff_t>(from), roles.end(), CodeRole::kEvalLoop) -
         roles.begin();
}

// With -X perf, each eval loop is called by a scrap of generated code that has its function's name.
bool IsPerfTrampoline(const PythonInterleaver::NativeStack& native, size_t index) {
  const CodeRegion* region = native.frames[index].region;
  return index > 0 && native.roles[index - 1] == CodeRole::kEvalLoop && region != nullptr &&
         region->is_anonymous();
}

}  // namespace

void PythonInterleaver::PlaceByAnchor(const NativeStack& native, std::span<const EvalCall> calls) {
  const std::span<const UnwoundFrame> frames = native.frames;
  const auto holds = [&](size_t i, VirtualAddress anchor) {
    // Where a signal handler or a fiber changes stacks, the range is not a frame's.
    constexpr uint64_t kLargestEvalFrame = 16 << 10;
    return anchor - frames[i].sp < kLargestEvalFrame &&
           (i + 1 < frames.size() ? anchor < frames[i + 1].sp
                                  : native.roles[i] == CodeRole::kEvalLoop);
  };
  size_t next = 0;
  for (const EvalCall& call : calls) {
    size_t place = next;
    while (place < frames.size() && !holds(place, call.anchor)) ++place;
    if (place == frames.size()) place = NextEvalLoop(native.roles, next);
    places_.push_back(place);
    next = std::min(place + 1, frames.size());
  }
}

// Before 3.11 the counts agree, but for an eval loop that has yet to link its frame or has unlinked
// it, and for the frames that a generator links while it passes an exception on.
void PythonInterleaver::PlaceByCount(const NativeStack& native, size_t calls, bool has_all_calls) {
  const size_t loops = std::count(native.roles.begin(), native.roles.end(), CodeRole::kEvalLoop);
  size_t place = NextEvalLoop(native.roles, 0);
  if (native.is_whole && has_all_calls) {
    if (loops == calls + 1 && place <= 1) place = NextEvalLoop(native.roles, place + 1);
    if (loops < calls) places_.assign(calls - loops, place);
  }
  for (; places_.size() < calls; place = NextEvalLoop(native.roles, place + 1)) {
    places_.push_back(place);
  }
}

std::vector<UnwoundFrame>& PythonInterleaver::Merge(const NativeStack& native,
                                                    std::span<const EvalCall> calls,
                                                    RuntimeFrameId stand_in) {
  places_.clear();
  if (!calls.empty() && calls.front().anchor != VirtualAddress()) {
    PlaceByAnchor(native, calls);
  } else {
    PlaceByCount(native, calls.size(), !stand_in.valid());
  }
  merged_.clear();
  size_t call = 0;
  const auto add_calls_at = [&](size_t place, VirtualAddress sp) {
    const size_t first = call;
    for (; call < calls.size() && places_[call] == place; ++call) {
      for (const RuntimeFrameId frame : calls[call].frames) {
        merged_.push_back({.sp = sp, .runtime_frame = frame});
      }
    }
    return call > first;
  };
  for (size_t i = 0; i < native.frames.size(); ++i) {
    const UnwoundFrame& frame = native.frames[i];
    if (add_calls_at(i, frame.sp)) continue;
    if (native.roles[i] == CodeRole::kEvalLoop && call == calls.size() && stand_in.valid()) {
      merged_.push_back({.sp = frame.sp, .runtime_frame = stand_in});
    } else if (native.roles[i] == CodeRole::kOther && !IsPerfTrampoline(native, i)) {
      merged_.push_back(frame);
    }
  }
  add_calls_at(native.frames.size(), merged_.empty() ? VirtualAddress() : merged_.back().sp);
  return merged_;
}

}  // namespace unspool
