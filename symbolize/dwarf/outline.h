#pragma once

#include <vector>

#include "symbolize/dwarf/range_map.h"
#include "symbolize/dwarf/unit.h"

namespace unspool::dwarf {

// What one quick pass over a unit finds: where its functions' code is, and how its names nest.
class Outline {
 public:
  // A namespace, a type or a function.
  struct Scope {
    uint64_t offset;
    uint64_t end;
    uint32_t parent;
    uint16_t tag;
  };

  explicit Outline(const Unit& unit);

  // The offset of the entry of the function whose code is there, or null.
  const uint64_t* FunctionAt(ElfAddress address) const { return functions_.Find(address); }
  // The innermost scope around an entry, or null.
  const Scope* ScopeAround(uint64_t offset) const;

 private:
  static constexpr uint32_t kNoScope = UINT32_MAX;

  RangeMap<uint64_t> functions_;
  std::vector<Scope> scopes_;  // By offset.
};

// The calls that were inlined into one function.
class InlineTree {
 public:
  struct Call {
    uint64_t offset;  // Of its entry.
    uint64_t file;    // Where the call was made, as `line` is.
    uint32_t line;
    uint32_t caller;
  };

  InlineTree(const Unit& unit, uint64_t function_offset);

  // Innermost first.
  std::vector<Call> CallsAt(ElfAddress address) const;

 private:
  static constexpr uint32_t kNoCall = UINT32_MAX;

  std::vector<Call> calls_;
  RangeMap<uint32_t> innermost_;
};

}  // namespace unspool::dwarf
