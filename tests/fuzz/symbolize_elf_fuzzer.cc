// The input is a binary, whose code is named from its symbols, PLT and DWARF. Seed it with a folder
// of small programs that have debug data.

#include <elf.h>

#include "symbolize/elf_namer.h"

namespace unspool {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const ElfFile::Opened elf = ElfFile::FromBytes({data, data + size});
  if (!elf.ok()) return 0;
  std::vector<ElfAddress> addresses;
  for (const ElfSegment& segment : (*elf)->segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0 || !addresses.empty()) continue;
    for (uint64_t offset = 0; offset < segment.bytes.size();
         offset += segment.bytes.size() / 60 + 1) {
      addresses.push_back(segment.range.start + offset);
    }
  }
  const SymbolizerOptions options = SymbolizerOptions().WithoutDownloads();
  const std::unique_ptr<Namer> namer = OpenElfNamer({.elf = *elf, .path = "input"}, options);
  namer->Name(addresses);
  namer->Note();
  return 0;
}

}  // namespace unspool
