#include "unwind/unwinder.h"

#include "unwind/frame_stepper.h"
#include "unwind/steps.h"
#include "unwind/unwind_table.h"

namespace unspool {

UnwindResult Unwinder::Unwind(const Snapshot& snapshot, const AddressSpace& space,
                              std::vector<UnwoundFrame>& frames, FrameStepper* stepper) const {
  frames.clear();
  Cursor cursor(snapshot);
  while (frames.size() < frame_limit_) {
    const VirtualAddress address = cursor.lookup_address();
    const CodeRegion* region = space.Find(address);
    if (stepper != nullptr && (region == nullptr || region->is_anonymous() ||
                               stepper->embedded_code().Contains(address))) {
      const FrameStepper::Outcome outcome = stepper->Step(cursor, region, frames);
      if (outcome.kind == FrameStepper::Outcome::Kind::kEnded) return {outcome.end};
      if (outcome.kind == FrameStepper::Outcome::Kind::kStepped) continue;
    }
    if (region != nullptr || frames.empty()) frames.push_back({address, cursor.sp(), region});
    if (region == nullptr) return {StackEnd::kUnknownCode, false, address};
    if (region->is_anonymous()) return {StackEnd::kNoUnwindInfo};
    if (region->table == nullptr) return {StackEnd::kUnreadableFile};
    const FrameRule rule =
        region->table->RuleAt(region->ToElf(cursor.pc()), cursor.pc_is_return_address());
    if (rule.kind == FrameRule::Kind::kLastFrame) return {rule.end()};
    const uint64_t bias = region->range.start.value() - region->elf_start.value();
    const StepResult end = rule.kind == FrameRule::Kind::kSimple
                               ? StepByRule(rule, cursor)
                               : StepByRow(region->table->RowOf(rule), bias, cursor);
    if (end) return {*end};
  }
  return {StackEnd::kTooDeep};
}

}  // namespace unspool
