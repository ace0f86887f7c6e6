#include "unwind/runtimes/python/line_table.h"

#include <algorithm>

namespace unspool {
namespace {

// Six bits a byte, the least first, with the sign in the lowest bit of all.
int64_t ReadLineDelta(ByteReader& reader) {
  uint32_t value = 0;
  uint8_t byte = 0x40;
  for (int shift = 0; (byte & 0x40) != 0 && shift < 32; shift += 6) {
    byte = reader.Read<uint8_t>();
    value |= (byte & 0x3fu) << shift;
  }
  const int64_t size = value >> 1;
  return (value & 1) != 0 ? -size : size;
}

}  // namespace

PythonLineTable::PythonLineTable(int minor, uint32_t first_line, ByteSpan table, bool is_whole)
    : first_line_(first_line) {
  if (minor <= 9) {
    DecodeSteps(ByteReader(table), is_whole);
  } else if (minor == 10) {
    DecodeRanges(ByteReader(table));
  } else {
    DecodeLocations(ByteReader(table));
  }
}

uint32_t PythonLineTable::LineAt(int32_t offset) const {
  if (offset < 0) return offset >= -2 ? first_line_ : 0;
  const auto run = std::partition_point(runs_.begin(), runs_.end(),
                                        [&](const Run& before) { return before.end <= offset; });
  return run == runs_.end() ? 0 : run->line;
}

void PythonLineTable::Extend(int64_t bytes, int64_t line) {
  const Run run{(runs_.empty() ? 0 : runs_.back().end) + bytes,
                line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0};
  if (!runs_.empty() && runs_.back().line == run.line) runs_.pop_back();
  runs_.push_back(run);
}

// Pairs: after so many bytes, the line changes by so much.
void PythonLineTable::DecodeSteps(ByteReader reader, bool is_whole) {
  int64_t line = first_line_;
  while (reader.remaining() >= 2) {
    Extend(reader.Read<uint8_t>(), line);
    line += reader.Read<int8_t>();
  }
  if (is_whole) Extend(INT32_MAX, line);
}

// Pairs: so many bytes have a line that differs by so much.
void PythonLineTable::DecodeRanges(ByteReader reader) {
  int64_t line = first_line_;
  while (reader.remaining() >= 2) {
    const auto bytes = reader.Read<uint8_t>();
    const auto delta = reader.Read<int8_t>();
    if (delta != INT8_MIN) line += delta;
    Extend(bytes, delta != INT8_MIN ? line : 0);
  }
}

// Only an entry's first byte has its top bit set. It holds a form, and a count of instructions.
void PythonLineTable::DecodeLocations(ByteReader reader) {
  enum { kSameLine = 10, kNoColumns = 13, kLong = 14, kNoLocation = 15 };
  int64_t line = first_line_;
  while (!reader.at_end()) {
    const auto byte = reader.Read<uint8_t>();
    if ((byte & 0x80) == 0) continue;  // Columns.
    const int form = byte >> 3 & 15;
    if (form == kNoColumns || form == kLong) {
      line += ReadLineDelta(reader);
    } else if (form > kSameLine && form < kNoColumns) {
      line += form - kSameLine;
    }
    if (reader.ok()) Extend(int64_t{2} * ((byte & 7) + 1), form == kNoLocation ? 0 : line);
  }
}

}  // namespace unspool
