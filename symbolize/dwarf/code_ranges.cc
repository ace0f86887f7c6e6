#include "symbolize/dwarf/code_ranges.h"

#include <dwarf.h>

#include "symbolize/dwarf/dwarf_file.h"

namespace unspool::dwarf {
namespace {

using RangeVisitor = absl::FunctionRef<void(ElfRange)>;

// lld's marks for discarded code are -1 and -2, and offsets from those would wrap around.
bool IsTombstone(ElfAddress address) { return address.value() >= UINT64_MAX - 1; }

ElfAddress BaseAddress(const Unit& unit) {
  const Unit& linked = unit.linked();
  return linked.AddressOf(linked.root()[Attribute::kLowPc]).value_or(ElfAddress());
}

// .debug_ranges, before DWARF 5.
void ReadRangePairs(const Unit& unit, Value list, RangeVisitor visit) {
  const Unit& linked = unit.linked();
  if (&linked != &unit) list.number += linked.root()[Attribute::kRangesBase].number;
  ByteReader reader(linked.file().sections().ranges.All(), list.number);
  ElfAddress base = BaseAddress(unit);
  while (linked.file().AllowRangeEntry()) {
    const auto start = reader.Read<uint64_t>();
    const auto end = reader.Read<uint64_t>();
    if (!reader.ok() || (start == 0 && end == 0)) return;
    if (start == UINT64_MAX) {
      base = ElfAddress(end);
    } else if (!IsTombstone(base)) {
      visit({base + start, base + end});
    }
  }
}

ByteReader OpenRangeList(const Unit& unit, Value list) {
  const ByteSpan lists = unit.file().sections().rnglists.All();
  if (list.form != DW_FORM_rnglistx) return ByteReader(lists, list.number);
  // A split unit states no base: its offsets follow the table's header.
  const uint8_t offset_size = unit.encoding().offset_size;
  const Value stated = unit.root()[Attribute::kRnglistsBase];
  const uint64_t base = stated ? stated.number : 2 * offset_size + 4;
  ByteReader reader(lists, base + list.number * offset_size);
  reader.Seek(base + ReadSized(reader, offset_size));
  return reader;
}

// .debug_rnglists
void ReadRangeList(const Unit& unit, Value list, RangeVisitor visit) {
  ByteReader reader = OpenRangeList(unit, list);
  const auto read_address = [&](bool is_indexed) {
    return is_indexed ? unit.AddressOf({DW_FORM_addrx, reader.ReadUleb128()}).value_or(ElfAddress())
                      : ElfAddress(reader.Read<uint64_t>());
  };
  ElfAddress base = BaseAddress(unit);
  bool base_is_live = !IsTombstone(base);
  while (unit.file().AllowRangeEntry()) {
    ElfRange range;
    switch (const auto kind = reader.Read<uint8_t>()) {
      case DW_RLE_base_address:
      case DW_RLE_base_addressx:
        base = read_address(kind == DW_RLE_base_addressx);
        base_is_live = !IsTombstone(base) && base != ElfAddress();
        break;
      case DW_RLE_offset_pair:
        range = {base + reader.ReadUleb128(), base + reader.ReadUleb128()};
        if (!base_is_live) range = {};
        break;
      case DW_RLE_start_end:
      case DW_RLE_startx_endx:
        range.start = read_address(kind == DW_RLE_startx_endx);
        range.end = read_address(kind == DW_RLE_startx_endx);
        break;
      case DW_RLE_start_length:
      case DW_RLE_startx_length:
        range.start = read_address(kind == DW_RLE_startx_length);
        range.end = range.start + reader.ReadUleb128();
        break;
      default:
        return;
    }
    if (reader.ok()) visit(range);
  }
}

}  // namespace

void ForEachRange(const Unit& unit, const Die& die, RangeVisitor visit) {
  const auto visit_if_live = [&](ElfRange range) {
    if (unit.file().IsLive(range)) visit(range);
  };
  if (const Value list = die[Attribute::kRanges]) {
    (unit.encoding().version >= 5 ? ReadRangeList : ReadRangePairs)(unit, list, visit_if_live);
  } else if (const std::optional<ElfAddress> low = unit.AddressOf(die[Attribute::kLowPc])) {
    const Value high = die[Attribute::kHighPc];
    visit_if_live({*low, unit.AddressOf(high).value_or(*low + high.number)});
  }
}

}  // namespace unspool::dwarf
