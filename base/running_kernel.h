#pragma once

#include <string>

#include "base/elf/elf_file.h"

namespace unspool {

// Kernel addresses hold only until the next boot.
std::string BootId();

// Every 64-bit process under one kernel has the same.
ElfFile::Opened CopyOwnVdso();

}  // namespace unspool
