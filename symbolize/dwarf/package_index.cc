#include "symbolize/dwarf/package_index.h"

#include <dwarf.h>

namespace unspool::dwarf {
namespace {

struct PackageHeader {
  uint16_t version;  // 2 for GNU's form, with DWARF 4.
  uint16_t padding;
  uint32_t column_count;
  uint32_t row_count;
  uint32_t slot_count;
};

template <typename T>
T ElementOf(ByteSpan array, uint64_t index) {
  return ByteReader(array, index * sizeof(T)).Read<T>();
}

// An open-addressed hash table. Rows count from 1, and 0 is none.
uint64_t FindPackageRow(ByteSpan ids, ByteSpan rows, uint64_t id) {
  const uint64_t slot_count = rows.size() / sizeof(uint32_t);
  for (uint64_t probe = 0; probe < slot_count; ++probe) {
    const uint64_t slot = (id + probe * (id >> 32 | 1)) & (slot_count - 1);
    const auto row = ElementOf<uint32_t>(rows, slot);
    if (row == 0 || ElementOf<uint64_t>(ids, slot) == id) return row;
  }
  return 0;
}

LazySection Sections::*SectionOfColumn(uint32_t kind, uint16_t version) {
  if (kind == DW_SECT_INFO) return &Sections::info;
  if (kind == DW_SECT_ABBREV) return &Sections::abbrev;
  if (kind == DW_SECT_STR_OFFSETS) return &Sections::str_offsets;
  if (kind == DW_SECT_RNGLISTS && version >= 5) return &Sections::rnglists;
  return nullptr;
}

}  // namespace

std::optional<Sections> FindInPackage(ByteSpan index, Sections& package, uint64_t dwo_id) {
  ByteReader reader(index);
  const auto header = reader.Read<PackageHeader>();
  const uint64_t row_size = uint64_t{header.column_count} * sizeof(uint32_t);
  const ByteSpan ids = reader.Take(header.slot_count * sizeof(uint64_t));
  const ByteSpan rows = reader.Take(header.slot_count * sizeof(uint32_t));
  const ByteSpan kinds = reader.Take(row_size);
  const ByteSpan offsets = reader.Take(row_size * header.row_count);
  const ByteSpan sizes = reader.Take(row_size * header.row_count);
  const uint64_t row = reader.ok() ? FindPackageRow(ids, rows, dwo_id) : 0;
  if (row == 0) return std::nullopt;

  Sections parts{.str = LazySection(package.str.All())};
  for (uint64_t column = 0; column < header.column_count; ++column) {
    const auto section = SectionOfColumn(ElementOf<uint32_t>(kinds, column), header.version);
    if (section == nullptr) continue;
    const uint64_t cell = (row - 1) * header.column_count + column;
    parts.*section = LazySection(Slice((package.*section).All(), ElementOf<uint32_t>(offsets, cell),
                                       ElementOf<uint32_t>(sizes, cell)));
  }
  return parts;
}

}  // namespace unspool::dwarf
