#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/elf/fde_index.h"
#include "base/elf/symbols.h"
#include "base/index.h"

namespace unspool {

// The code symbols of one module, by address. The files must outlive it.
class SymbolIndex {
 public:
  using Position = Index<struct SymbolTag>;

  // `files` are the module and whatever holds more of its symbols.
  explicit SymbolIndex(std::span<const ElfFile* const> files);

  // A symbol covers nothing past its end. One with no size reaches to the next symbol or FDE.
  std::optional<Position> Find(ElfAddress address, const FdeIndex& fdes) const;
  // Every name of that code, the best known first: `malloc` before `__libc_malloc`.
  std::vector<std::string_view> NamesAt(Position position) const;

 private:
  struct Entry {
    ElfAddress start;
    uint32_t size;  // Without one of its own, up to its section's end.
    uint32_t symbol : 28;
    uint32_t table : 3;
    uint32_t is_sized : 1;
  };

  void Add(const ElfFile& elf, const SymbolTable& table);

  std::vector<SymbolTable> tables_;
  std::vector<Entry> entries_;  // By start.
};

}  // namespace unspool
