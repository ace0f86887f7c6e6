#include "symbolize/dwarf/unit.h"

#include <dwarf.h>

#include "symbolize/dwarf/dwarf_file.h"

namespace unspool::dwarf {
namespace {

std::string_view StringIn(LazySection& section, uint64_t offset) {
  return ByteReader(section.All(), offset).ReadCString();
}

}  // namespace

std::unique_ptr<Unit> Unit::Open(DwarfFile& file, uint64_t offset) {
  std::unique_ptr<Unit> unit(new Unit(file, offset));
  if (unit->ReadHeaderAndRoot()) return unit;
  file.MarkDamaged();
  return nullptr;
}

bool Unit::ReadHeaderAndRoot() {
  LazySection& info = file_.sections().info;
  const uint64_t end = file_.NextUnit(offset_).value_or(info.size());
  bytes_ = Slice(info.UpTo(end), 0, end);
  ByteReader reader = ReaderAt(offset_);
  if (ReadEnd(reader, encoding_) != end) return false;
  encoding_.version = reader.Read<uint16_t>();
  uint8_t type = DW_UT_compile;
  if (encoding_.version >= 5) {
    type = reader.Read<uint8_t>();
    encoding_.address_size = reader.Read<uint8_t>();
  }
  const uint64_t abbreviations_offset = ReadSized(reader, encoding_.offset_size);
  if (encoding_.version < 5) encoding_.address_size = reader.Read<uint8_t>();
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) dwo_id_ = reader.Read<uint64_t>();
  if (type == DW_UT_type || type == DW_UT_split_type) reader.Skip(8 + encoding_.offset_size);
  if (encoding_.version < 2 || encoding_.version > 5 || encoding_.address_size != 8) return false;

  abbreviations_ = &file_.AbbreviationsAt(abbreviations_offset, encoding_);
  root_offset_ = reader.offset();
  const Abbreviation* abbreviation = ReadCode(reader);
  if (abbreviation != nullptr) root_ = abbreviation->Read(reader);
  if (root_[Attribute::kDwoId]) dwo_id_ = root_[Attribute::kDwoId].number;
  return reader.ok();
}

Die Unit::DieAt(uint64_t offset) const {
  ByteReader reader = ReaderAt(offset);
  if (const Abbreviation* abbreviation = ReadCode(reader)) {
    const Die die = abbreviation->Read(reader);
    if (reader.ok()) return die;
  }
  file_.MarkDamaged();
  return {};
}

std::string_view Unit::StringOf(Value value) const {
  Sections& sections = file_.sections();
  switch (value.form) {
    case DW_FORM_string:
      return ReaderAt(value.number).ReadCString();
    case DW_FORM_strp:
      return StringIn(sections.str, value.number);
    case DW_FORM_line_strp:
      return StringIn(sections.line_str, value.number);
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
      if (file_.supplement() == nullptr) return {};
      return StringIn(file_.supplement()->sections().str, value.number);
    case DW_FORM_GNU_str_index:
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4: {
      // A split unit states no base: its offsets follow the table's header, if there is one.
      const Value base = root_[Attribute::kStrOffsetsBase];
      const uint64_t header_size = encoding_.version >= 5 ? 2 * encoding_.offset_size : 0;
      ByteReader reader(sections.str_offsets.All(), base ? base.number : header_size);
      reader.Skip(value.number * encoding_.offset_size);
      const uint64_t offset = ReadSized(reader, encoding_.offset_size);
      return reader.ok() ? StringIn(sections.str, offset) : "";
    }
    default:
      return {};
  }
}

std::optional<ElfAddress> Unit::AddressOf(Value value) const {
  switch (value.form) {
    case DW_FORM_addr:
      return ElfAddress(value.number);
    case DW_FORM_GNU_addr_index:
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4: {
      ByteReader reader(linked_->file_.sections().addr.All(),
                        linked_->root_[Attribute::kAddrBase].number);
      reader.Skip(value.number * sizeof(uint64_t));
      return ElfAddress(reader.Read<uint64_t>());
    }
    default:
      return std::nullopt;
  }
}

DieRef Unit::TargetOf(Value value) {
  switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
      return {this, offset_ + value.number};
    case DW_FORM_ref_addr:
      return {file_.UnitHolding(value.number), value.number};
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
      if (file_.supplement() == nullptr) return {};
      return {file_.supplement()->UnitHolding(value.number), value.number};
    default:
      return {};
  }
}

}  // namespace unspool::dwarf
