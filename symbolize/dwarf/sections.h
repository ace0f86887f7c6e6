#pragma once

#include "base/elf/section_contents.h"

namespace unspool::dwarf {

// The DWARF sections of one file that naming reads.
struct Sections {
  // `suffix` is ".dwo" for split DWARF. The file must outlive the result.
  static Sections Of(const ElfFile& elf, std::string_view suffix = "");

  // The first failure to decompress one of them.
  absl::Status status() const;

  LazySection abbrev;
  LazySection addr;
  LazySection aranges;
  LazySection info;
  LazySection line;
  LazySection line_str;
  LazySection ranges;
  LazySection rnglists;
  LazySection str;
  LazySection str_offsets;
};

}  // namespace unspool::dwarf
