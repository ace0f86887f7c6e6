#include "base/elf/symbols.h"

#include <algorithm>

namespace unspool {
namespace {

// The parts of a DT_GNU_HASH table. A chain is a run of symbols' hashes, and the low bit marks
// its last.
struct GnuHashTable {
  explicit GnuHashTable(ByteSpan bytes) {
    ByteReader reader(bytes);
    const uint64_t bucket_count = reader.Read<uint32_t>();
    first_symbol = reader.Read<uint32_t>();
    const uint64_t filter_words = reader.Read<uint32_t>();
    reader.Skip(sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    buckets = reader.Take(bucket_count * sizeof(uint32_t));
    chains = reader.Take(reader.remaining());
  }

  ByteReader ChainFrom(uint64_t symbol) const {
    return ByteReader(chains, (symbol - first_symbol) * sizeof(uint32_t));
  }

  // The table does not state it: the last chain ends at the last symbol.
  uint64_t SymbolCount() const {
    uint64_t last = 0;
    for (ByteReader reader(buckets); !reader.at_end();) {
      last = std::max<uint64_t>(last, reader.Read<uint32_t>());
    }
    if (last < first_symbol) return first_symbol;
    ByteReader chain = ChainFrom(last);
    while ((chain.Read<uint32_t>() & 1) == 0 && chain.ok()) ++last;
    return last + 1;
  }

  uint32_t first_symbol;
  ByteSpan buckets;
  ByteSpan chains;
};

ByteSpan BytesAtDynamicTag(const ElfFile& elf, int64_t tag) {
  const std::optional<uint64_t> address = DynamicValue(elf, tag);
  return address ? elf.BytesAt(ElfAddress(*address)) : ByteSpan();
}

}  // namespace

std::optional<uint64_t> DynamicValue(const ElfFile& elf, int64_t tag) {
  const ElfSegment* segment = elf.FindSegment(PT_DYNAMIC);
  if (segment == nullptr || !elf.is_64_bit()) return std::nullopt;
  ByteReader reader(segment->bytes);
  while (true) {
    const auto entry = reader.Read<Elf64_Dyn>();
    if (entry.d_tag == DT_NULL) return std::nullopt;
    if (entry.d_tag == tag) return entry.d_un.d_val;
  }
}

SymbolTable SymbolTable::OfSectionType(const ElfFile& elf, uint32_t type) {
  SymbolTable table;
  table.is_64_bit_ = elf.is_64_bit();
  for (const ElfSection& section : elf.sections()) {
    if (section.type == type && section.link < elf.sections().size()) {
      table.entries_ = section.bytes;
      table.names_ = elf.sections()[section.link].bytes;
    }
  }
  return table;
}

Elf64_Sym SymbolTable::WidenedAt(size_t index) const {
  const auto symbol = ByteReader(entries_, index * sizeof(Elf32_Sym)).Read<Elf32_Sym>();
  return {.st_name = symbol.st_name,
          .st_info = symbol.st_info,
          .st_shndx = symbol.st_shndx,
          .st_value = symbol.st_value,
          .st_size = symbol.st_size};
}

SymbolTable SymbolTable::Full(const ElfFile& elf) { return OfSectionType(elf, SHT_SYMTAB); }

SymbolTable SymbolTable::Dynamic(const ElfFile& elf) {
  SymbolTable table = OfSectionType(elf, SHT_DYNSYM);
  table.gnu_hash_ = BytesAtDynamicTag(elf, DT_GNU_HASH);
  if (!table.empty()) return table;

  // The older hash table has one chain entry a symbol.
  uint64_t count = ByteReader(BytesAtDynamicTag(elf, DT_HASH), sizeof(uint32_t)).Read<uint32_t>();
  if (count == 0 && !table.gnu_hash_.empty()) count = GnuHashTable(table.gnu_hash_).SymbolCount();
  table.entries_ = Slice(BytesAtDynamicTag(elf, DT_SYMTAB), 0, count * sizeof(Elf64_Sym));
  table.names_ = BytesAtDynamicTag(elf, DT_STRTAB);
  return table;
}

std::optional<ElfRange> SymbolTable::RangeIfNamed(size_t index, std::string_view name) const {
  const Elf64_Sym symbol = (*this)[index];
  const std::string_view stored = AsText(Slice(names_, symbol.st_name, name.size() + 1));
  if (symbol.st_shndx == SHN_UNDEF || stored.empty() || stored.back() != '\0' ||
      !stored.starts_with(name)) {
    return std::nullopt;
  }
  const ElfAddress start(symbol.st_value);
  return ElfRange{start, start + symbol.st_size};
}

std::optional<ElfRange> SymbolTable::Find(std::string_view name) const {
  const GnuHashTable table(gnu_hash_);
  if (table.buckets.empty()) {
    for (size_t index = 0; index < size(); ++index) {
      if (const auto range = RangeIfNamed(index, name)) return range;
    }
    return std::nullopt;
  }
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  const size_t bucket = hash % (table.buckets.size() / sizeof(uint32_t));
  size_t index = ByteReader(table.buckets, bucket * sizeof(uint32_t)).Read<uint32_t>();
  for (ByteReader chain = table.ChainFrom(index); index < size() && !chain.at_end(); ++index) {
    const auto entry = chain.Read<uint32_t>();
    if ((entry | 1) == (hash | 1)) {
      if (const auto range = RangeIfNamed(index, name)) return range;
    }
    if ((entry & 1) != 0) break;
  }
  return std::nullopt;
}

}  // namespace unspool
