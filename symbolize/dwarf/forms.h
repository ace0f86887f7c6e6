#pragma once

#include <optional>

#include "base/byte_reader.h"

namespace unspool::dwarf {

// What decides the sizes of values in one unit or line table.
struct Encoding {
  uint16_t version = 0;
  uint8_t offset_size = 4;
  uint8_t address_size = 8;
};

// An attribute's value, before it is looked up in any other section.
struct Value {
  uint16_t form = 0;    // DW_FORM_*, or 0 if the attribute is absent.
  uint64_t number = 0;  // For a string that is stored in place, its offset for the reader.

  explicit operator bool() const { return form != 0; }
};

// An unsigned number of up to 8 bytes. A larger one is skipped.
inline uint64_t ReadSized(ByteReader& reader, size_t size) {
  if (size == 4) return reader.Read<uint32_t>();
  if (size == 8) return reader.Read<uint64_t>();
  uint64_t value = 0;
  const ByteSpan bytes = reader.Take(size);
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
  return value;
}

// Reads the length that begins a unit or a table, which also tells 32-bit DWARF from 64-bit.
// Returns the offset at which that unit ends.
uint64_t ReadEnd(ByteReader& reader, Encoding& encoding);

// Nothing if the size varies or the form is unknown.
std::optional<uint8_t> FixedSize(uint16_t form, Encoding encoding);

// An unknown form fails the reader.
Value ReadValue(ByteReader& reader, uint16_t form, Encoding encoding);

}  // namespace unspool::dwarf
