#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/address.h"
#include "base/elf/elf_file.h"
#include "unwind/cfi_row.h"
#include "unwind/frame_rule.h"

namespace unspool {

class RuleCompiler;

// The unwind rules of one binary, shared by every process that maps it. A rule is compiled when
// its address is first seen. For one thread at a time.
class UnwindTable {
 public:
  explicit UnwindTable(std::shared_ptr<const ElfFile> elf);
  ~UnwindTable();

  const ElfFile& elf() const { return *elf_; }

  // The rule for a frame whose program counter is `pc`.
  FrameRule RuleAt(ElfAddress pc, bool is_return_address) {
    const auto& rules = is_return_address ? rules_after_calls_ : rules_when_interrupted_;
    const auto found = rules.find(pc);
    return found != rules.end() ? found->second : Compile(pc, is_return_address);
  }

  // The row of a kGeneral rule.
  const CfiRow& RowOf(const FrameRule& rule) const;

  // Whether this return address follows a direct call to a function that has unwind rules and
  // pushes a frame record. A record that holds the address is then that function's.
  bool ReturnsFromDescribedFrame(ElfAddress return_address) const;
  // Whether it follows a call through a register or memory, as a call into generated code must.
  bool ReturnsFromIndirectCall(ElfAddress return_address) const;

 private:
  FrameRule Compile(ElfAddress pc, bool is_return_address);

  std::shared_ptr<const ElfFile> elf_;
  std::unique_ptr<RuleCompiler> compiler_;
  absl::flat_hash_map<ElfAddress, FrameRule> rules_after_calls_;
  absl::flat_hash_map<ElfAddress, FrameRule> rules_when_interrupted_;
};

}  // namespace unspool
