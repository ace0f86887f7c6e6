#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace unspool {

using ByteSpan = std::span<const uint8_t>;

inline ByteSpan AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view AsText(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The given part of `bytes`, or nothing unless all of it lies inside.
inline ByteSpan Slice(ByteSpan bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return {};
  return bytes.subspan(offset, size);
}

// A cursor over untrusted little-endian bytes. A read past the end yields zeros and makes the
// reader fail for good, so that a parser can check ok() once after several fields.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes, uint64_t offset = 0) : bytes_(bytes) { Seek(offset); }

  bool ok() const { return ok_; }
  bool at_end() const { return offset_ == bytes_.size(); }
  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }

  void Fail() {
    ok_ = false;
    offset_ = bytes_.size();
  }

  void Seek(uint64_t offset) {
    if (!ok_ || offset > bytes_.size()) return Fail();
    offset_ = offset;
  }

  void Skip(uint64_t size) { Take(size); }

  ByteSpan Take(uint64_t size) {
    if (size > remaining()) {
      Fail();
      return {};
    }
    offset_ += size;
    return bytes_.subspan(offset_ - size, size);
  }

  template <typename T>
  T Read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    if (const ByteSpan bytes = Take(sizeof value); !bytes.empty()) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
    return value;
  }

  uint64_t ReadUleb128() {
    unsigned bits = 0;
    return ReadLeb128(bits);
  }

  int64_t ReadSleb128() {
    unsigned bits = 0;
    uint64_t value = ReadLeb128(bits);
    if (bits < 64 && (value >> (bits - 1)) != 0) value |= ~uint64_t{0} << bits;
    return static_cast<int64_t>(value);
  }

  // Text up to a NUL, which is consumed too.
  std::string_view ReadCString() {
    const std::string_view rest = AsText(bytes_.subspan(offset_));
    const size_t length = rest.find('\0');
    if (length == std::string_view::npos) {
      Fail();
      return {};
    }
    offset_ += length + 1;
    return rest.substr(0, length);
  }

 private:
  uint64_t ReadLeb128(unsigned& bits) {
    uint64_t value = 0;
    uint8_t byte = 0;
    do {
      byte = Read<uint8_t>();
      if (bits < 64) {
        value |= uint64_t{byte & 0x7fu} << bits;
        bits += 7;
      }
    } while ((byte & 0x80) != 0);
    return value;
  }

  ByteSpan bytes_;
  size_t offset_ = 0;
  bool ok_ = true;
};

}  // namespace unspool
