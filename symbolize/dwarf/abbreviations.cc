#include "symbolize/dwarf/abbreviations.h"

#include <dwarf.h>

namespace unspool::dwarf {
namespace {

// Fields may take no bytes, so without a limit a one-byte entry could take any time to read.
constexpr size_t kMostFields = 128;
constexpr size_t kLongestAbbreviation = 16 * kMostFields;

Attribute AttributeOf(uint64_t name) {
  // clang-format off
  switch (name) {
    case DW_AT_abstract_origin:   return Attribute::kAbstractOrigin;
    case DW_AT_GNU_addr_base:
    case DW_AT_addr_base:         return Attribute::kAddrBase;
    case DW_AT_call_file:         return Attribute::kCallFile;
    case DW_AT_call_line:         return Attribute::kCallLine;
    case DW_AT_comp_dir:          return Attribute::kCompDir;
    case DW_AT_decl_file:         return Attribute::kDeclFile;
    case DW_AT_decl_line:         return Attribute::kDeclLine;
    case DW_AT_GNU_dwo_id:        return Attribute::kDwoId;
    case DW_AT_GNU_dwo_name:
    case DW_AT_dwo_name:          return Attribute::kDwoName;
    case DW_AT_high_pc:           return Attribute::kHighPc;
    case DW_AT_inline:            return Attribute::kInline;
    case DW_AT_language:          return Attribute::kLanguage;
    case DW_AT_MIPS_linkage_name:
    case DW_AT_linkage_name:      return Attribute::kLinkageName;
    case DW_AT_low_pc:            return Attribute::kLowPc;
    case DW_AT_name:              return Attribute::kName;
    case DW_AT_ranges:            return Attribute::kRanges;
    case DW_AT_GNU_ranges_base:   return Attribute::kRangesBase;
    case DW_AT_rnglists_base:     return Attribute::kRnglistsBase;
    case DW_AT_sibling:           return Attribute::kSibling;
    case DW_AT_specification:     return Attribute::kSpecification;
    case DW_AT_stmt_list:         return Attribute::kStmtList;
    case DW_AT_str_offsets_base:  return Attribute::kStrOffsetsBase;
    default:                      return Attribute::kOther;
  }
  // clang-format on
}

}  // namespace

Abbreviation::Abbreviation(ByteReader& reader, Encoding encoding)
    : encoding_(encoding),
      tag_(reader.ReadUleb128()),
      has_children_(reader.Read<uint8_t>() == DW_CHILDREN_yes) {
  fields_.reserve(8);
  while (const uint64_t name = reader.ReadUleb128()) {
    const uint16_t form = reader.ReadUleb128();
    fields_.push_back(
        {AttributeOf(name), form, form == DW_FORM_implicit_const ? reader.ReadSleb128() : 0});
    present_ |= 1u << static_cast<int>(fields_.back().name);
    if (const std::optional<uint8_t> size = FixedSize(form, encoding)) {
      last_fixed_size_ += *size;
    } else {
      gaps_.push_back({std::exchange(last_fixed_size_, 0), form});
    }
    if (fields_.size() > kMostFields) reader.Fail();
  }
  reader.ReadUleb128();
}

Die Abbreviation::Read(ByteReader& reader) const {
  Die die;
  for (const Field& field : fields_) {
    die[field.name] = field.form == DW_FORM_implicit_const
                          ? Value{field.form, static_cast<uint64_t>(field.constant)}
                          : ReadValue(reader, field.form, encoding_);
  }
  return die;
}

const Abbreviation* AbbreviationTable::Search(uint64_t code) {
  if (const auto known = out_of_order_.find(code); known != out_of_order_.end()) {
    return known->second;
  }
  while (next_offset_) {
    const uint64_t offset = *next_offset_;
    next_offset_.reset();
    ByteReader reader(section_.UpTo(offset + kLongestAbbreviation), offset);
    const uint64_t next_code = reader.ReadUleb128();
    if (next_code == 0) break;
    const Abbreviation* next = &abbreviations_.emplace_back(reader, encoding_);
    if (!reader.ok()) break;
    next_offset_ = reader.offset();
    if (next_code == in_order_.size() + 1) {
      in_order_.push_back(next);
    } else {
      out_of_order_.emplace(next_code, next);
    }
    if (next_code == code) return next;
  }
  return nullptr;
}

}  // namespace unspool::dwarf
