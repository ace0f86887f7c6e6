// A reader of just the DWARF that names an address. libdw inflates every section when it opens a
// file and expands whole line tables; this reads the units and functions that were hit.
#pragma once

#include "symbolize/dwarf/function_names.h"
#include "symbolize/dwarf/split_units.h"
#include "symbolize/dwarf/unit_finder.h"

namespace unspool::dwarf {

class DebugInfo {
 public:
  // `elf` is the one of `files` that has the DWARF. All three must outlive this.
  DebugInfo(const ElfFile& elf, DebugFiles& files, NamePool& names);

  // `symbol` is what the symbol tables call the code there, if anything. The result is never
  // empty, and only its first frame can lack a name.
  SourceFrames FramesAt(ElfAddress address, const SourceFrame& symbol);

  // Whether what was read so far was sound.
  absl::Status status() const;

 private:
  DwarfFile file_;
  std::optional<DwarfFile> supplement_;
  UnitFinder finder_;
  SplitUnits split_units_;
  UnitCache units_;
  FunctionNames functions_;
};

}  // namespace unspool::dwarf
