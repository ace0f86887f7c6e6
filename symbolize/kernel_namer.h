#pragma once

#include <memory>
#include <string>

#include "symbolize/namer.h"

namespace unspool {

// The first of the two below that works.
std::unique_ptr<Namer> OpenKernelNamer();

// Asks the kernel about each address through BPF, in microseconds. Null without the right to.
std::unique_ptr<Namer> OpenKernelQueryNamer();

// Reads the list of all symbols, which takes the kernel about 100 ms to write out.
std::unique_ptr<Namer> OpenKallsymsNamer(const std::string& path = "/proc/kallsyms");

}  // namespace unspool
