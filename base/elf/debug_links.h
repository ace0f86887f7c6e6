// The sections by which an ELF file leads to more of its symbols.
#pragma once

#include <optional>
#include <string>

#include "base/elf/elf_file.h"

namespace unspool {

// .gnu_debuglink: the file that has what was stripped from this one.
struct DebugLink {
  static std::optional<DebugLink> Of(const ElfFile& elf);
  // It reads all of `candidate`.
  bool ChecksumMatches(const ElfFile& candidate) const;

  std::string name;
  uint32_t checksum;
};

// .gnu_debugaltlink or .debug_sup: the file where dwz put the DWARF that several files share.
struct SupplementLink {
  static std::optional<SupplementLink> Of(const ElfFile& elf);
  bool Matches(const ElfFile& candidate) const;

  std::string path;  // If it is relative, then to this file's folder.
  std::string id;    // In hexadecimal.
};

// .gnu_debugdata, or MiniDebugInfo: a packed ELF file with the symbols that .dynsym lacks. It is
// null if there is none.
ElfFile::Opened UnpackMiniDebugInfo(const ElfFile& elf);

}  // namespace unspool
