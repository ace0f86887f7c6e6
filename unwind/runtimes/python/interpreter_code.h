#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/elf/elf_file.h"

namespace unspool {

// Tells which of the interpreter's native functions only run Python code, or pass calls along.
class InterpreterCode {
 public:
  enum class Role : uint8_t {
    kOther,
    kEvalLoop,
    kGlue,  // Known only by name, so a stripped build has less of it.
  };

  InterpreterCode(const std::shared_ptr<const ElfFile>& elf, ElfRange eval_loop);

  static bool IsGlue(std::string_view name);
  Role RoleOf(ElfAddress address) const;

 private:
  struct Function {
    ElfRange range;
    Role role;
  };

  std::vector<Function> functions_;  // In order.
};

}  // namespace unspool
