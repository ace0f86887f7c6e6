#pragma once

#include <array>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/elf/section_contents.h"
#include "symbolize/dwarf/forms.h"

namespace unspool::dwarf {

// The attributes that naming needs.
enum class Attribute : uint8_t {
  kAbstractOrigin,
  kAddrBase,
  kCallFile,
  kCallLine,
  kCompDir,
  kDeclFile,
  kDeclLine,
  kDwoId,
  kDwoName,
  kHighPc,
  kInline,
  kLanguage,
  kLinkageName,
  kLowPc,
  kName,
  kRanges,
  kRangesBase,
  kRnglistsBase,
  kSibling,
  kSpecification,
  kStmtList,
  kStrOffsetsBase,
  kOther,
};

// A debugging information entry.
class Die {
 public:
  Value& operator[](Attribute name) { return values_[static_cast<size_t>(name)]; }
  const Value& operator[](Attribute name) const { return values_[static_cast<size_t>(name)]; }

 private:
  std::array<Value, static_cast<size_t>(Attribute::kOther) + 1> values_;
};

// The layout that entries with one code share.
class Abbreviation {
 public:
  // Reads from after the code.
  Abbreviation(ByteReader& reader, Encoding encoding);

  uint16_t tag() const { return tag_; }
  bool has_children() const { return has_children_; }
  bool Has(Attribute name) const { return (present_ >> static_cast<int>(name) & 1) != 0; }

  // Each takes one entry's values from `reader`.
  Die Read(ByteReader& reader) const;
  void Skip(ByteReader& reader) const {
    for (const Gap gap : gaps_) {
      reader.Skip(gap.fixed_size);
      ReadValue(reader, gap.varying_form, encoding_);
    }
    reader.Skip(last_fixed_size_);
  }

 private:
  struct Field {
    Attribute name;
    uint16_t form;
    int64_t constant;  // For DW_FORM_implicit_const.
  };
  struct Gap {
    uint16_t fixed_size;
    uint16_t varying_form;
  };

  Encoding encoding_;
  uint16_t tag_;
  bool has_children_;
  uint16_t last_fixed_size_ = 0;
  uint32_t present_ = 0;
  std::vector<Field> fields_;
  std::vector<Gap> gaps_;
};

// One table of .debug_abbrev, read no further than the codes that are asked for.
class AbbreviationTable {
 public:
  AbbreviationTable(LazySection& section, uint64_t offset, Encoding encoding)
      : section_(section), next_offset_(offset), encoding_(encoding) {}

  // Null if there is none. It lives as long as the table.
  const Abbreviation* Find(uint64_t code) {
    return code - 1 < in_order_.size() ? in_order_[code - 1] : Search(code);
  }

 private:
  const Abbreviation* Search(uint64_t code);

  LazySection& section_;
  std::optional<uint64_t> next_offset_;
  Encoding encoding_;
  std::deque<Abbreviation> abbreviations_;
  std::vector<const Abbreviation*> in_order_;  // Compilers count from 1.
  absl::flat_hash_map<uint64_t, const Abbreviation*> out_of_order_;
};

}  // namespace unspool::dwarf
