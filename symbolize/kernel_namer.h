#pragma once

#include <memory>
#include <string>

#include "symbolize/namer.h"

namespace unspool {

// Reads the running kernel's symbols, which takes it tens of milliseconds to list.
std::unique_ptr<Namer> OpenKernelNamer(const std::string& path = "/proc/kallsyms");

}  // namespace unspool
