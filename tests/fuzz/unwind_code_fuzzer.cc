// The input is a binary, if it is one, and otherwise a binary's only segment. Rules are compiled
// for addresses all through its code.

#include "tests/support/bare_elf.h"
#include "unwind/unwind_table.h"

namespace unspool {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const ElfFile::Opened opened = ElfFile::FromBytes({data, data + size});
  UnwindTable table(opened.ok() ? *opened : MakeBareElf({data, size}));
  const auto& segments = table.elf().segments();
  const auto code = std::find_if(segments.begin(), segments.end(), [](const ElfSegment& segment) {
    return segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
  });
  if (code == segments.end()) return 0;
  for (uint64_t offset = 0; offset <= code->bytes.size(); offset += code->bytes.size() / 12 + 1) {
    const ElfAddress pc = code->range.start + offset;
    table.RuleAt(pc, false);
    table.RuleAt(pc, true);
    table.ReturnsFromDescribedFrame(pc);
  }
  return 0;
}

}  // namespace unspool
