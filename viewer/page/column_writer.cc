#include "viewer/page/column_writer.h"

#include <algorithm>
#include <cstring>

namespace unspool {
namespace {

size_t PaddedTo8(size_t size) { return (size + 7) & ~size_t{7}; }

}  // namespace

char* ColumnWriter::StartColumn(std::string_view name, size_t length, size_t width) {
  const auto count = static_cast<uint32_t>(length);
  bytes_.append(reinterpret_cast<const char*>(&count), sizeof count);
  bytes_ += static_cast<char>(width);
  bytes_ += static_cast<char>(name.size());
  bytes_ += name;
  const size_t start = PaddedTo8(bytes_.size());
  bytes_.resize(start + PaddedTo8(length * width));
  return bytes_.data() + start;
}

template <typename Element>
void ColumnWriter::Append(std::string_view name, std::span<const int64_t> numbers) {
  char* out = StartColumn(name, numbers.size(), sizeof(Element));
  for (const int64_t number : numbers) {
    const auto element = static_cast<Element>(number);
    std::memcpy(out, &element, sizeof element);
    out += sizeof element;
  }
}

void ColumnWriter::Numbers(std::string_view name, std::span<const int64_t> numbers) {
  int64_t bits = 0;
  for (const int64_t number : numbers) bits |= number < 0 ? ~number : number;
  if (bits <= INT8_MAX) return Append<int8_t>(name, numbers);
  if (bits <= INT16_MAX) return Append<int16_t>(name, numbers);
  if (bits <= INT32_MAX) return Append<int32_t>(name, numbers);
  Append<double>(name, numbers);
}

void ColumnWriter::Strings(std::string_view name, const std::vector<std::string_view>& strings) {
  Numbers(name, strings, [](std::string_view text) { return text.size(); });
  size_t size = 0;
  for (const std::string_view text : strings) size += text.size();
  char* out = StartColumn(std::string(name) + ".bytes", size, 1);
  for (const std::string_view text : strings) out = std::copy(text.begin(), text.end(), out);
}

}  // namespace unspool
