#pragma once

#include <optional>

#include "base/stack_end.h"
#include "unwind/cfi_row.h"
#include "unwind/cursor.h"
#include "unwind/frame_rule.h"

namespace unspool {

// Each step moves the cursor to the caller and returns nothing, or leaves it alone and returns why
// the walk ends.
using StepResult = std::optional<StackEnd>;

StepResult StepByRuleInGeneral(const FrameRule& rule, Cursor& cursor);

// The rule must have a CFA that is a register plus an offset. Nearly every step is taken here, with
// the whole frame in one piece of the copy.
inline StepResult StepByRule(const FrameRule& rule, Cursor& cursor) {
  const VirtualAddress cfa = VirtualAddress(cursor.Get(rule.cfa_base).value_or(0)) + rule.operand;
  const size_t size = rule.deepest_slot * kWordSize;
  const uint8_t* saves = cursor.stack().View(cfa - size, size);
  if (saves == nullptr || cfa - size < cursor.sp() || rule.interrupts_caller) {
    return StepByRuleInGeneral(rule, cursor);
  }
  const auto word = [&](size_t slot) {
    uint64_t value;
    std::memcpy(&value, saves + size - slot * kWordSize, sizeof value);
    return value;
  };
#pragma GCC unroll 8
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    if (rule.saved[i] > FrameRule::kLost) {
      cursor.Set(kCalleeSaved[i], word(rule.saved[i]));
    } else if (rule.saved[i] == FrameRule::kLost) {
      cursor.Set(kCalleeSaved[i], std::nullopt);
    }
  }
  cursor.ReturnTo(VirtualAddress(word(1)), cfa);
  return std::nullopt;
}

StepResult StepByRow(const CfiRow& row, uint64_t load_bias, Cursor& cursor);
// From the trampoline that a signal handler returns to, into the frame that was interrupted.
StepResult StepOverSignalFrame(Cursor& cursor);

}  // namespace unspool
