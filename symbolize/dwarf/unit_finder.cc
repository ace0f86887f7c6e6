#include "symbolize/dwarf/unit_finder.h"

#include "symbolize/dwarf/code_ranges.h"

namespace unspool::dwarf {

UnitFinder::UnitFinder(DwarfFile& file) : file_(file) {
  constexpr size_t kPairSize = 2 * sizeof(uint64_t);
  const ByteSpan section = file.sections().aranges.All();
  std::vector<Offsets::Entry> entries;
  for (uint64_t start = 0; start < section.size();) {
    ByteReader lengths(section, start);
    Encoding encoding;
    const uint64_t end = ReadEnd(lengths, encoding);
    ByteReader reader(Slice(section, start, end - start), lengths.offset() - start);
    start = end;
    const auto version = reader.Read<uint16_t>();
    const uint64_t unit = ReadSized(reader, encoding.offset_size);
    const auto address_size = reader.Read<uint8_t>();
    const auto segment_size = reader.Read<uint8_t>();
    if (version != 2 || address_size != sizeof(uint64_t) || segment_size != 0) continue;
    reader.Skip(-reader.offset() % kPairSize);
    // A pair of zeros ends the list, but discarded code can look the same.
    while (reader.remaining() >= kPairSize) {
      const ElfAddress low(reader.Read<uint64_t>());
      const ElfRange range{low, low + reader.Read<uint64_t>()};
      if (file.IsLive(range)) entries.push_back({range, unit});
    }
    if (!entries.empty() && entries.back().value == unit) listed_units_.insert(unit);
  }
  listed_ = Offsets(std::move(entries));
}

Unit* UnitFinder::Find(ElfAddress address) {
  const uint64_t* offset = listed_.Find(address);
  if (offset == nullptr) {
    if (!unlisted_) unlisted_ = ReadUnlistedUnits();
    offset = unlisted_->Find(address);
  }
  return offset != nullptr ? file_.UnitAt(*offset) : nullptr;
}

UnitFinder::Offsets UnitFinder::ReadUnlistedUnits() const {
  std::vector<Offsets::Entry> entries;
  for (std::optional<uint64_t> offset = 0; offset; offset = file_.NextUnit(*offset)) {
    if (listed_units_.contains(*offset)) continue;
    if (const std::unique_ptr<Unit> unit = Unit::Open(file_, *offset)) {
      ForEachRange(*unit, unit->root(), [&](ElfRange range) {
        entries.push_back({range, *offset});
      });
    }
  }
  return Offsets(std::move(entries));
}

}  // namespace unspool::dwarf
