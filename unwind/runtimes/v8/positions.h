// V8's tables from an offset in code to a place in the source.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_reader.h"

namespace unspool::v8 {

struct SourcePosition {
  static SourcePosition Unpack(uint64_t bits);

  int32_t offset = -1;    // In the script, in UTF-16 units; -1 if unknown.
  int32_t inlining = -1;  // Which inlined call it lies in; -1 for the function itself.

  bool operator==(const SourcePosition&) const = default;
};

class PositionTable {
 public:
  struct Entry {
    uint32_t code_offset;
    SourcePosition position;
  };

  PositionTable() = default;
  explicit PositionTable(std::vector<Entry> in_order) : entries_(std::move(in_order)) {}
  explicit PositionTable(ByteSpan encoded);

  // Of the last entry that begins at or before `code_offset`.
  SourcePosition At(int64_t code_offset) const;

 private:
  std::vector<Entry> entries_;
};

// From an offset in baseline code to the bytecode that it was compiled from.
class BaselineTable {
 public:
  BaselineTable() = default;
  // `encoded` has the size of the prologue, then of each bytecode's machine code. `sizes` has the
  // size of each kind of bytecode, in one row for each of the three operand widths.
  BaselineTable(ByteSpan encoded, ByteSpan bytecode, ByteSpan sizes);

  uint64_t prologue_size() const { return prologue_size_; }
  // -1 in the prologue, or if it is unknown.
  int64_t BytecodeOffsetAt(uint64_t code_offset) const;

 private:
  struct Entry {
    uint32_t code_end;
    uint32_t bytecode_offset;
  };
  uint64_t prologue_size_ = 0;
  std::vector<Entry> entries_;
};

class LineTable {
 public:
  LineTable() = default;
  LineTable(std::u16string_view source, int32_t lines_before);

  // From 1; 0 if unknown.
  uint32_t LineAt(int32_t offset) const;

 private:
  std::vector<uint32_t> ends_;
  int32_t lines_before_ = 0;
};

}  // namespace unspool::v8
