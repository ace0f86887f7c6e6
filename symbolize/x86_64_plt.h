#pragma once

#include <optional>
#include <string_view>

#include "base/elf/elf_file.h"

namespace unspool {

// A stub of the procedure linkage table, which jumps to another module's function.
struct PltStub {
  ElfAddress start;
  // The function that it leads to. Empty in the table's header, and where `resolver` picks it.
  std::string_view symbol;
  std::optional<ElfAddress> resolver;
};

// Nothing unless `address` is in one of the file's PLT sections.
std::optional<PltStub> FindPltStub(const ElfFile& elf, ElfAddress address);

}  // namespace unspool
