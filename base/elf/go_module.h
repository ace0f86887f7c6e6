#pragma once

#include <optional>

#include "base/elf/elf_file.h"

namespace unspool {

// Where the parts of a Go binary's function table are. See the runtime's symtab.go.
struct GoModule {
  // By the release that brought it in. The values are the table's first word.
  enum class Format : uint32_t { k116 = 0xfffffffa, k118 = 0xfffffff0, k120 = 0xfffffff1 };

  Format format;
  uint64_t function_count;
  // Each of these runs on to the end of its segment.
  ByteSpan names;
  ByteSpan files_by_unit;
  ByteSpan file_names;
  ByteSpan value_tables;
  ByteSpan functions;  // An index by address, and then the records.
  // What offsets count from. The oldest format has addresses in their place, and these are zero.
  ElfAddress text;
  std::optional<ElfAddress> function_data;
};

std::optional<GoModule> FindGoModule(const ElfFile& elf);

}  // namespace unspool
