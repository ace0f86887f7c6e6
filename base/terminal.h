#pragma once

#include <string>
#include <string_view>

namespace unspool {

// Text that a terminal can only show: control characters, marks that reorder a line, and bytes
// that are not UTF-8 become \xNN.
std::string Printable(std::string_view text);

// The columns that printable text takes.
size_t DisplayWidth(std::string_view text);

}  // namespace unspool
