#pragma once

#include <elf.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "base/elf/elf_file.h"

namespace unspool {

// A view of one symbol table of an ELF file, which must outlive it. It is empty if the file has no
// such table.
class SymbolTable {
 public:
  SymbolTable() = default;

  // .symtab
  static SymbolTable Full(const ElfFile& elf);
  // .dynsym, found through PT_DYNAMIC if there are no section headers.
  static SymbolTable Dynamic(const ElfFile& elf);

  size_t size() const {
    return entries_.size() / (is_64_bit_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
  }
  bool empty() const { return size() == 0; }

  // `index` is less than size().
  Elf64_Sym operator[](size_t index) const {
    if (!is_64_bit_) return WidenedAt(index);
    Elf64_Sym symbol;
    std::memcpy(&symbol, entries_.data() + index * sizeof symbol, sizeof symbol);
    return symbol;
  }

  // As stored, so in .symtab perhaps with `@VERSION`. Empty if it is damaged.
  std::string_view NameOf(const Elf64_Sym& symbol) const {
    return ByteReader(names_, symbol.st_name).ReadCString();
  }

  // Where the defined symbol of that name lies. In a dynamic table this is a few reads of its GNU
  // hash table, so it suits probing every mapped binary; otherwise it is a scan.
  std::optional<ElfRange> Find(std::string_view name) const;

 private:
  static SymbolTable OfSectionType(const ElfFile& elf, uint32_t type);
  std::optional<ElfRange> RangeIfNamed(size_t index, std::string_view name) const;
  Elf64_Sym WidenedAt(size_t index) const;

  bool is_64_bit_ = true;
  ByteSpan entries_;
  ByteSpan names_;
  ByteSpan gnu_hash_;
};

// The value of the first entry of PT_DYNAMIC with this DT_* tag.
std::optional<uint64_t> DynamicValue(const ElfFile& elf, int64_t tag);

}  // namespace unspool
