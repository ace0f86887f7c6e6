#include "unwind/rule_compiler.h"

namespace unspool {

FrameRule RuleCompiler::Compile(ElfAddress pc, bool is_return_address) {
  if (!elf_.is_64_bit()) return FrameRule::LastFrame(StackEnd::kUnsupportedAbi);
  const ElfAddress address = pc - (is_return_address ? 1 : 0);
  const std::optional<Fde> fde = fdes_.Find(address);
  if (!fde) {
    const bool is_entry_stub = address - elf_.entry() < 64;
    return FrameRule::LastFrame(is_entry_stub ? StackEnd::kWhole : StackEnd::kNoUnwindInfo);
  }
  const std::optional<CfiRow> row = interpreter_.RowAt(*fde, address);
  if (!row) return FrameRule::LastFrame(StackEnd::kBadFrame);
  if (const std::optional<FrameRule> rule = FrameRule::Simplify(*row)) return *rule;
  rows_.push_back(*row);
  return {.kind = FrameRule::Kind::kGeneral, .operand = static_cast<int32_t>(rows_.size() - 1)};
}

}  // namespace unspool
