#pragma once

#include "absl/container/flat_hash_set.h"
#include "symbolize/dwarf/dwarf_file.h"
#include "symbolize/dwarf/range_map.h"

namespace unspool::dwarf {

// Finds the unit that describes an address. .debug_aranges answers without touching .debug_info,
// but clang leaves its units out, so at the first miss those are asked one by one.
class UnitFinder {
 public:
  explicit UnitFinder(DwarfFile& file);

  Unit* Find(ElfAddress address);

 private:
  using Offsets = RangeMap<uint64_t>;

  Offsets ReadUnlistedUnits() const;

  DwarfFile& file_;
  absl::flat_hash_set<uint64_t> listed_units_;
  Offsets listed_;
  std::optional<Offsets> unlisted_;
};

}  // namespace unspool::dwarf
