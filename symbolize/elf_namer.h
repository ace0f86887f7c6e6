#pragma once

#include <memory>

#include "symbolize/namer.h"
#include "symbolize/symbolizer.h"

namespace unspool {

// Finds and opens a binary's symbols and debug data. `options` must outlive the result.
std::unique_ptr<Namer> OpenElfNamer(ModuleFile file, const SymbolizerOptions& options);

}  // namespace unspool
