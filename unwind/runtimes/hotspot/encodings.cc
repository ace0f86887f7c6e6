#include "unwind/runtimes/hotspot/encodings.h"

#include <algorithm>
#include <bit>

#include "base/unicode.h"

namespace unspool::hotspot {
namespace {

// Wraps as the difference that it stands for would.
uint32_t ReadCompressedDifference(ByteReader& reader, bool avoids_zero) {
  const uint32_t value = ReadCompressed(reader, avoids_zero);
  return (value >> 1) ^ -(value & 1);
}

// One UTF-16 unit, which takes one to three bytes.
std::optional<uint32_t> ReadUtf16Unit(ByteReader& reader) {
  const auto first = reader.Read<uint8_t>();
  const int length = std::countl_one(first);
  if (length == 0) return first;
  if (length == 1 || length > 3) return std::nullopt;
  uint32_t unit = first & (0x7fu >> length);
  for (int i = 1; i < length; ++i) {
    const auto next = reader.Read<uint8_t>();
    if (std::countl_one(next) != 1) return std::nullopt;
    unit = unit << 6 | (next & 0x3f);
  }
  return unit;
}

}  // namespace

uint32_t ReadCompressed(ByteReader& reader, bool avoids_zero) {
  constexpr uint32_t kFirstHighByte = 192;
  uint32_t sum = 0;
  for (int shift = 0; shift <= 24; shift += 6) {
    const uint32_t byte = reader.Read<uint8_t>();
    if (avoids_zero && byte == 0) reader.Fail();
    sum += (byte - (avoids_zero ? 1 : 0)) << shift;
    if (byte < kFirstHighByte) break;
  }
  return sum;
}

LineTable::LineTable(ByteSpan bytes, bool avoids_zero) {
  constexpr uint8_t kLongForm = 0xff;
  ByteReader reader(bytes);
  uint32_t index = 0;
  uint32_t line = 0;
  while (const auto step = reader.Read<uint8_t>()) {
    index += step == kLongForm ? ReadCompressedDifference(reader, avoids_zero) : step >> 3;
    line += step == kLongForm ? ReadCompressedDifference(reader, avoids_zero) : step & 7;
    rows_.push_back({static_cast<int32_t>(index), line});
  }
  if (!reader.ok()) rows_.clear();
  std::stable_sort(rows_.begin(), rows_.end(),
                   [](const Row& a, const Row& b) { return a.bytecode_index < b.bytecode_index; });
}

uint32_t LineTable::LineAt(int32_t bytecode_index) const {
  const auto after =
      std::upper_bound(rows_.begin(), rows_.end(), std::max(bytecode_index, 0),
                       [](int32_t index, const Row& row) { return index < row.bytecode_index; });
  return after == rows_.begin() ? 0 : std::prev(after)->line;
}

std::optional<std::string> DecodeName(std::string_view encoded) {
  std::u16string units;
  for (ByteReader reader(AsBytes(encoded)); !reader.at_end();) {
    units.push_back(static_cast<char16_t>(ReadUtf16Unit(reader).value_or(0)));
    if (units.back() < ' ') return std::nullopt;
  }
  std::string name = ToUtf8<char16_t>(units);
  if (name.find("\ufffd") != std::string::npos) return std::nullopt;
  return name;
}

std::string JavaClassName(std::string_view internal_name) {
  std::string name(internal_name.substr(0, internal_name.rfind("+0x")));
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

}  // namespace unspool::hotspot
