#pragma once

#include <optional>

#include "symbolize/dwarf/sections.h"

namespace unspool::dwarf {

// The parts of a .dwp file's sections that came from one .dwo file, as its .debug_cu_index gives
// them. They must not outlive `package`.
std::optional<Sections> FindInPackage(ByteSpan index, Sections& package, uint64_t dwo_id);

}  // namespace unspool::dwarf
