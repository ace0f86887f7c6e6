#include "unwind/runtimes/v8/x86_64_maglev.h"

#include <algorithm>
#include <map>

namespace unspool::v8 {
namespace {

using PositionsByOffset = std::map<uint64_t, SourcePosition>;

PositionsByOffset ReadExits(ByteSpan relocations) {
  enum Mode { kConstantPool = 15, kScriptOffset = 17, kInlining, kReason, kFarStep = 22 };
  constexpr int kLongFormTag = 3;
  constexpr int kShortStepBits = 6;
  const std::vector<uint8_t> bytes(relocations.rbegin(), relocations.rend());
  PositionsByOffset exits;
  uint64_t offset = 0;
  for (ByteReader reader(bytes); !reader.at_end();) {
    const auto first = reader.Read<uint8_t>();
    const int mode = first >> 2;
    if ((first & 3) != kLongFormTag) {
      offset += first >> 2;
    } else if (mode == kFarStep) {
      offset += reader.ReadUleb128() << kShortStepBits;
    } else {
      offset += reader.Read<uint8_t>();
      if (mode < kConstantPool) continue;
      const int32_t data = mode == kReason ? reader.Read<uint8_t>() : reader.Read<int32_t>();
      if (mode == kScriptOffset) exits[offset].offset = data;
      if (mode == kInlining) exits[offset].inlining = data;
    }
  }
  return exits;
}

uint64_t ReadUnsigned(ByteReader& reader, unsigned size) {
  uint64_t value = 0;
  for (unsigned i = 0; i < size; ++i) value |= uint64_t{reader.Read<uint8_t>()} << 8 * i;
  return value;
}

// By their return addresses.
void AddCalls(ByteSpan safepoints, const PositionsByOffset& exits, PositionsByOffset& places) {
  ByteReader reader(safepoints, sizeof(uint32_t));
  const auto count = reader.Read<uint32_t>();
  const auto format = reader.Read<uint32_t>();
  reader.Skip(sizeof(uint32_t));
  const bool has_exits = (format & 1) != 0;
  const unsigned registers_size = format >> 1 & 7;
  const unsigned offset_size = format >> 4 & 7;
  const unsigned index_size = format >> 7 & 7;
  for (uint32_t i = 0; has_exits && i < count && reader.ok(); ++i) {
    const uint64_t offset = ReadUnsigned(reader, offset_size);
    reader.Skip(index_size);
    const auto exit = exits.find(ReadUnsigned(reader, offset_size) - 1);
    reader.Skip(1 + registers_size);
    if (exit != exits.end() && reader.ok() && offset > 0) places[offset] = exit->second;
  }
}

// By the ends of their conditional jumps.
void AddChecks(ByteSpan body, const PositionsByOffset& exits, PositionsByOffset& places) {
  for (size_t start = 0, end = 6; end <= body.size(); ++start, ++end) {
    if (body[start] != 0x0f || (body[start + 1] & 0xf0) != 0x80) continue;
    const auto exit = exits.find(end + ByteReader(body, start + 2).Read<int32_t>());
    if (exit != exits.end()) places[end] = exit->second;
  }
}

// `later`, or the call that leads to it from the innermost function that holds `earlier` too.
SourcePosition Between(SourcePosition earlier, SourcePosition later,
                       std::span<const SourcePosition> calls) {
  while (earlier.inlining != later.inlining) {
    SourcePosition& inner = earlier.inlining > later.inlining ? earlier : later;
    const auto index = static_cast<size_t>(inner.inlining);
    if (index >= calls.size() || calls[index].inlining >= inner.inlining) return {};
    inner = calls[index];
  }
  return later;
}

}  // namespace

PositionTable InferPositions(const MaglevCode& code) {
  const PositionsByOffset exits = ReadExits(code.relocations);
  if (exits.empty() || exits.begin()->first != code.first_exit) return {};
  PositionsByOffset places;
  AddCalls(code.safepoints, exits, places);
  AddChecks(Slice(code.instructions, 0, code.first_exit), exits, places);

  std::vector<PositionTable::Entry> entries;
  PositionTable::Entry last{};
  for (const auto& [end, position] : places) {
    if (end > code.first_exit) return {};
    entries.push_back({last.code_offset, Between(last.position, position, code.inlined_calls)});
    entries.push_back({static_cast<uint32_t>(end - 1), position});
    last = {static_cast<uint32_t>(end), position};
  }
  entries.push_back({last.code_offset, SourcePosition()});
  return PositionTable(std::move(entries));
}

}  // namespace unspool::v8
