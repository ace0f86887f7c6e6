#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace unspool {

struct NameToken {
  enum Kind : uint8_t {
    kWord,   // Also `operator<<`, `(anonymous namespace)` and the like.
    kScope,  // `::`
    kOpen,   // A bracket that is closed.
    kOther,
  };

  std::string_view text;
  Kind kind = kOther;
  uint32_t last = 0;  // The position of the closing bracket for kOpen, else its own.
};

// Splits a demangled C++ or Rust name, and pairs its brackets. `<` and `>` are no brackets in an
// operator's name, an arrow or a comparison.
std::vector<NameToken> TokenizeScopedName(std::string_view name);

}  // namespace unspool
