#include "symbolize/dwarf/dwarf_file.h"

#include <algorithm>

namespace unspool::dwarf {

std::optional<uint64_t> DwarfFile::NextUnit(uint64_t offset) {
  constexpr size_t kLongestLength = 12;
  ByteReader reader(sections_.info.UpTo(offset + kLongestLength), offset);
  Encoding encoding;
  const uint64_t end = ReadEnd(reader, encoding);
  if (end >= sections_.info.size()) return std::nullopt;
  return end;
}

Unit* DwarfFile::UnitAt(uint64_t offset) {
  const auto [entry, added] = units_.try_emplace(offset);
  if (added) entry->second = Unit::Open(*this, offset);
  return entry->second.get();
}

Unit* DwarfFile::UnitHolding(uint64_t offset) {
  while (unit_starts_.back() < offset) {
    unit_starts_.push_back(NextUnit(unit_starts_.back()).value_or(UINT64_MAX));
  }
  return UnitAt(std::ranges::upper_bound(unit_starts_, offset)[-1]);
}

AbbreviationTable& DwarfFile::AbbreviationsAt(uint64_t offset, Encoding encoding) {
  const std::tuple key(offset, encoding.version, encoding.offset_size, encoding.address_size);
  return abbreviations_.try_emplace(key, sections_.abbrev, offset, encoding).first->second;
}

bool DwarfFile::AllowRangeEntry() {
  constexpr uint64_t kAlwaysAllowed = 1 << 16;
  const uint64_t list_bytes = sections_.ranges.size() + sections_.rnglists.size();
  if (++range_entries_read_ <= kAlwaysAllowed + 2 * list_bytes) return true;
  MarkDamaged();
  return false;
}

}  // namespace unspool::dwarf
