#include "formats/jfr/cursor.h"

#include "base/unicode.h"

namespace unspool::jfr {
namespace {

enum Encoding : uint8_t { kNull, kEmpty, kPooled, kUtf8, kChars, kLatin1 };

std::string FromJavaChars(const std::u16string& chars) { return ToUtf8<char16_t>(chars); }

// The JVM writes a character past U+FFFF as its two surrogates, in three bytes each.
std::string FromModifiedUtf8(std::string_view bytes) {
  constexpr size_t kPairSize = 6;
  std::string text;
  for (size_t at = 0; (at = bytes.find('\xed')) != bytes.npos && at + kPairSize <= bytes.size();) {
    const auto unit = [&](size_t i) -> char16_t {
      return (bytes[i] & 0xf) << 12 | (bytes[i + 1] & 0x3f) << 6 | (bytes[i + 2] & 0x3f);
    };
    const bool is_pair = (unit(at) & 0xfc00) == 0xd800 && (unit(at + 3) & 0xfc00) == 0xdc00;
    text += bytes.substr(0, at);
    text += is_pair ? FromJavaChars({unit(at), unit(at + 3)}) : "\xed";
    bytes.remove_prefix(at + (is_pair ? kPairSize : 1));
  }
  return text.append(bytes);
}

}  // namespace

uint64_t Cursor::ReadBigEndian(size_t size) {
  uint64_t value = 0;
  for (const uint8_t byte : Take(size)) value = value << 8 | byte;
  return value;
}

uint64_t Cursor::ReadInteger(size_t size) {
  if (!compressed_) return ReadBigEndian(size);
  // LEB128, but for the ninth byte, which has eight bits and is the last.
  uint64_t value = 0;
  for (int shift = 0; shift < 56; shift += 7) {
    const uint8_t byte = Read<uint8_t>();
    value |= uint64_t{byte & 0x7fu} << shift;
    if (byte < 0x80) return value;
  }
  return value | uint64_t{Read<uint8_t>()} << 56;
}

uint32_t Cursor::ReadCount() {
  const uint64_t count = ReadInteger(4);
  if (count > remaining()) Fail();
  return ok() ? count : 0;
}

std::optional<uint64_t> Cursor::ReadString(std::string* text) {
  const uint8_t encoding = Read<uint8_t>();
  if (encoding == kPooled) return ReadLong();
  if (encoding == kUtf8 || encoding == kLatin1) {
    const ByteSpan bytes = Take(ReadCount());
    if (text != nullptr) {
      *text = encoding == kUtf8 ? FromModifiedUtf8(AsText(bytes))
                                : FromJavaChars({bytes.begin(), bytes.end()});
    }
  } else if (encoding == kChars) {
    std::u16string chars(ReadCount(), 0);
    for (char16_t& c : chars) c = ReadInteger(2);
    if (text != nullptr) *text = FromJavaChars(chars);
  } else if (encoding != kNull && encoding != kEmpty) {
    Fail();
  }
  return std::nullopt;
}

}  // namespace unspool::jfr
