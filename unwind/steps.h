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

// The rule must have a CFA that is a register plus an offset.
StepResult StepByRule(const FrameRule& rule, Cursor& cursor);
StepResult StepByRow(const CfiRow& row, uint64_t load_bias, Cursor& cursor);
// From the trampoline that a signal handler returns to, into the frame that was interrupted.
StepResult StepOverSignalFrame(Cursor& cursor);

}  // namespace unspool
