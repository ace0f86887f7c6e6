#pragma once

#include "absl/functional/function_ref.h"
#include "symbolize/dwarf/unit.h"

namespace unspool::dwarf {

inline bool HasCode(const Abbreviation& abbreviation) {
  return abbreviation.Has(Attribute::kHighPc) || abbreviation.Has(Attribute::kRanges);
}

// Visits the code that an entry of `unit` covers, less any that the linker discarded.
void ForEachRange(const Unit& unit, const Die& die, absl::FunctionRef<void(ElfRange)> visit);

}  // namespace unspool::dwarf
