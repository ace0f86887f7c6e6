#pragma once

#include <string_view>

#include "viewer/names/marks.h"

namespace unspool {

// For C++ and Rust, as the GNU, LLVM and Rust demanglers and debug information spell them.
void MarkScopedName(std::string_view name, NameMarks& marks);

// The outermost namespace of a function, or its crate; empty if it has none.
std::string_view OutermostScope(std::string_view name);

}  // namespace unspool
