#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/address.h"
#include "symbolize/dwarf/abbreviations.h"

namespace unspool::dwarf {

class DwarfFile;
class Unit;

// Where an entry lies. `unit` is null if there is none.
struct DieRef {
  Unit* unit = nullptr;
  uint64_t offset = 0;  // In its file's .debug_info.
};

// A compilation unit: its header and root entry, and the meaning of its attributes' values.
class Unit {
 public:
  // Null if it is damaged.
  static std::unique_ptr<Unit> Open(DwarfFile& file, uint64_t offset);

  DwarfFile& file() const { return file_; }
  Encoding encoding() const { return encoding_; }
  uint64_t offset() const { return offset_; }
  const Die& root() const { return root_; }
  // What ties a skeleton to the unit that was split from it.
  std::optional<uint64_t> dwo_id() const { return dwo_id_; }

  // The unit in the linked file, which has the addresses and the line table: for a split unit its
  // skeleton, and otherwise this one.
  const Unit& linked() const { return *linked_; }
  void set_skeleton(const Unit& skeleton) { linked_ = &skeleton; }

  // Each ends with the unit, and counts offsets from the section's start.
  ByteReader ReaderAt(uint64_t offset) const { return ByteReader(bytes_, offset); }
  ByteReader ReaderAtRoot() const { return ReaderAt(root_offset_); }

  // Reads an entry's code. Null at the end of a list of children, or with a failed reader.
  const Abbreviation* ReadCode(ByteReader& reader) const {
    const uint64_t code = reader.ReadUleb128();
    if (code == 0) return nullptr;
    const Abbreviation* abbreviation = abbreviations_->Find(code);
    if (abbreviation == nullptr) reader.Fail();
    return abbreviation;
  }

  // It has no attributes if it is damaged.
  Die DieAt(uint64_t offset) const;

  // What a value stands for; empty if it is absent or damaged.
  std::string_view StringOf(Value value) const;
  std::optional<ElfAddress> AddressOf(Value value) const;
  DieRef TargetOf(Value value);

 private:
  Unit(DwarfFile& file, uint64_t offset) : file_(file), offset_(offset) {}
  bool ReadHeaderAndRoot();

  DwarfFile& file_;
  uint64_t offset_;
  uint64_t root_offset_ = 0;
  ByteSpan bytes_;  // The section, up to this unit's end.
  Encoding encoding_;
  AbbreviationTable* abbreviations_ = nullptr;
  std::optional<uint64_t> dwo_id_;
  const Unit* linked_ = this;
  Die root_;
};

}  // namespace unspool::dwarf
