#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "symbolize/dwarf/sections.h"
#include "symbolize/dwarf/unit.h"

namespace unspool::dwarf {

// The units of one .debug_info, each opened when it is first asked for.
class DwarfFile {
 public:
  // Ranges that start below `first_code` are what a linker left of code that it discarded.
  DwarfFile(Sections sections, ElfAddress first_code)
      : sections_(std::move(sections)), first_code_(first_code) {}
  DwarfFile(const DwarfFile&) = delete;
  DwarfFile& operator=(const DwarfFile&) = delete;

  Sections& sections() { return sections_; }
  const Sections& sections() const { return sections_; }
  ElfAddress first_code() const { return first_code_; }
  bool IsLive(ElfRange range) const {
    return first_code_ <= range.start && range.start < range.end;
  }

  // Holds what dwz found that several files share. Null if there is none.
  DwarfFile* supplement() const { return supplement_; }
  void set_supplement(DwarfFile* file) { supplement_ = file; }

  // Whether anything that was read so far was malformed.
  bool is_damaged() const { return is_damaged_; }
  void MarkDamaged() { is_damaged_ = true; }

  // Where the unit after the one at `offset` starts; nothing after the last.
  std::optional<uint64_t> NextUnit(uint64_t offset);
  // These are null if the unit is damaged.
  Unit* UnitAt(uint64_t offset);
  Unit* UnitHolding(uint64_t offset);

  AbbreviationTable& AbbreviationsAt(uint64_t offset, Encoding encoding);

  // Counts one entry of a range list, and refuses it once the lists have been read many times
  // over, as they are when a damaged file points all its functions at one long list.
  bool AllowRangeEntry();

 private:
  Sections sections_;
  ElfAddress first_code_;
  DwarfFile* supplement_ = nullptr;
  bool is_damaged_ = false;
  uint64_t range_entries_read_ = 0;
  std::vector<uint64_t> unit_starts_ = {0};  // As far as any reference has reached.
  std::map<uint64_t, std::unique_ptr<Unit>> units_;
  std::map<std::tuple<uint64_t, uint16_t, uint8_t, uint8_t>, AbbreviationTable> abbreviations_;
};

}  // namespace unspool::dwarf
