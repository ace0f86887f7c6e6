#pragma once

#include <optional>
#include <string>

#include "base/byte_reader.h"

namespace unspool::jfr {

// Reads JFR's numbers and strings. As in ByteReader, a failure lasts and yields zeros.
class Cursor : public ByteReader {
 public:
  // `compressed` is the chunk's choice of how to write integers.
  Cursor(ByteSpan bytes, uint64_t offset, bool compressed)
      : ByteReader(bytes, offset), compressed_(compressed) {}

  uint64_t ReadBigEndian(size_t size);
  // An integer of `size` bytes in Java.
  uint64_t ReadInteger(size_t size);
  uint64_t ReadLong() { return ReadInteger(8); }
  // The length of something whose elements take a byte or more each.
  uint32_t ReadCount();

  // Passes a string, and stores it in `text` unless that is null. If it is only a reference into
  // the pool of strings, returns the key.
  std::optional<uint64_t> ReadString(std::string* text);

 private:
  bool compressed_;
};

}  // namespace unspool::jfr
