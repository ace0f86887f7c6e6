#include "unwind/runtimes/v8/positions.h"

#include <algorithm>

#include "base/partition_point.h"

namespace unspool::v8 {
namespace {

int64_t ReadZigzag(ByteReader& reader) {
  const uint64_t bits = reader.ReadUleb128();
  return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
}

}  // namespace

SourcePosition SourcePosition::Unpack(uint64_t bits) {
  if ((bits & 1) != 0) return {};  // A line of V8's own sources.
  return {.offset = static_cast<int32_t>(bits >> 1 & 0x3fffffff) - 1,
          .inlining = static_cast<int32_t>(bits >> 31 & 0xffff) - 1};
}

PositionTable::PositionTable(ByteSpan encoded) {
  ByteReader reader(encoded);
  uint32_t code_offset = 0;
  uint64_t position = 0;
  while (!reader.at_end()) {
    const int64_t step = ReadZigzag(reader);  // Its sign tells a statement from an expression.
    code_offset += static_cast<uint32_t>(step >= 0 ? step : ~step);
    position += ReadZigzag(reader);
    if (reader.ok()) entries_.push_back({code_offset, SourcePosition::Unpack(position)});
  }
}

SourcePosition PositionTable::At(int64_t code_offset) const {
  // A function's entry is at the offset -1.
  const size_t count = PartitionPoint(entries_.size(), [&](size_t i) {
    return static_cast<int32_t>(entries_[i].code_offset) <= code_offset;
  });
  return count > 0 ? entries_[count - 1].position : SourcePosition();
}

BaselineTable::BaselineTable(ByteSpan encoded, ByteSpan bytecode, ByteSpan sizes) {
  ByteReader reader(encoded);
  prologue_size_ = reader.ReadUleb128();
  const size_t kinds = sizes.size() / 3;
  uint64_t code_end = prologue_size_;
  for (size_t offset = 0; offset < bytecode.size() && !reader.at_end();) {
    // The first four kinds are prefixes: wide and extra wide, then the same for a breakpoint.
    const size_t prefix = bytecode[offset] < 4 && offset + 1 < bytecode.size() ? 1 : 0;
    const size_t row = prefix * (1 + bytecode[offset] % 2);
    const uint8_t kind = bytecode[offset + prefix];
    if (kind >= kinds) break;
    code_end += reader.ReadUleb128();
    entries_.push_back({static_cast<uint32_t>(code_end), static_cast<uint32_t>(offset)});
    offset += prefix + sizes[row * kinds + kind];
  }
}

int64_t BaselineTable::BytecodeOffsetAt(uint64_t code_offset) const {
  const size_t index = PartitionPoint(
      entries_.size(), [&](size_t i) { return entries_[i].code_end <= code_offset; });
  if (code_offset < prologue_size_ || index == entries_.size()) return -1;
  return entries_[index].bytecode_offset;
}

LineTable::LineTable(std::u16string_view source, int32_t lines_before)
    : lines_before_(lines_before) {
  for (size_t i = 0; i < source.size(); ++i) {
    const char16_t unit = source[i];
    if (unit > '\r' && unit < 0x2028) continue;
    if (unit == '\n' || unit == 0x2028 || unit == 0x2029 ||
        (unit == '\r' && !source.substr(i + 1).starts_with(u'\n'))) {
      ends_.push_back(i);
    }
  }
  ends_.push_back(source.size());
}

uint32_t LineTable::LineAt(int32_t offset) const {
  const auto end = std::ranges::lower_bound(ends_, static_cast<uint32_t>(offset));
  if (end == ends_.end()) return 0;
  return std::max<int64_t>(end - ends_.begin() + 1 + lines_before_, 0);
}

}  // namespace unspool::v8
