#pragma once

#include <optional>

#include "base/address.h"
#include "base/byte_reader.h"

namespace unspool {

// What the functions of one compilation share: a common information entry.
struct Cie {
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_address_column = 0;
  uint8_t pointer_encoding = 0;  // DW_EH_PE_*
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  ByteSpan instructions;
};

// How to unwind one run of code: a frame description entry.
struct Fde {
  ElfRange range;
  Cie cie;
  ByteSpan instructions;
  ElfAddress instructions_address;  // What a relative pointer among them counts from.
};

// Reads a DW_EH_PE_* pointer. `base` is the address of the reader's first byte. An encoding that
// needs more than that to resolve fails the reader.
uint64_t ReadEncodedPointer(ByteReader& reader, uint8_t encoding, ElfAddress base);

// The records of an .eh_frame or a .debug_frame, which differ in small ways.
class CfiSection {
 public:
  enum class Dialect : uint8_t { kEhFrame, kDebugFrame };

  CfiSection() = default;
  CfiSection(Dialect dialect, ByteSpan bytes, ElfAddress address)
      : dialect_(dialect), bytes_(bytes), address_(address) {}

  ElfAddress address() const { return address_; }

  // Nothing if the record there is a CIE or is damaged.
  std::optional<Fde> FdeAt(uint64_t offset) const;
  // Where the record after this one starts; nothing if this one is the terminator or is cut short.
  std::optional<uint64_t> RecordAfter(uint64_t offset) const;

 private:
  struct Record {
    ByteReader body;                     // Ends with the record; offsets are the section's.
    std::optional<uint64_t> cie_offset;  // Nothing in a CIE.
  };

  std::optional<Record> RecordAt(uint64_t offset) const;
  std::optional<Cie> CieAt(uint64_t offset) const;

  Dialect dialect_ = Dialect::kEhFrame;
  ByteSpan bytes_;
  ElfAddress address_;
};

}  // namespace unspool
