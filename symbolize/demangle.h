#pragma once

#include <string>
#include <string_view>

namespace unspool {

// Whether a linker name is in C++'s or Rust's encoding.
inline bool IsMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

// A linker name less its version and the suffixes of a compiler's clones (`.cold`, `.isra.0`,
// `.llvm.123`), so that a function's parts count as one.
std::string_view BaseSymbol(std::string_view symbol);

// A linker name as shown: qualified, with C++'s parameters, and no return type or Rust hash.
std::string Demangle(std::string_view symbol);

bool IsConstructorOrDestructor(std::string_view symbol);

}  // namespace unspool
