#include "unwind/runtimes/hotspot/vm.h"

#include <array>

namespace unspool::hotspot {

std::vector<uint8_t> Vm::Copy(VirtualAddress address, size_t size) const {
  constexpr size_t kLargestCopy = 4 << 20;
  std::vector<uint8_t> bytes(size <= kLargestCopy ? size : 0);
  if (!bytes.empty() && !memory.ReadAll(address, bytes)) bytes.clear();
  return bytes;
}

std::string Vm::Text(uint64_t address) const {
  if (const std::string_view text = library.TextAt(address); !text.empty()) {
    return std::string(text);
  }
  std::array<uint8_t, 256> bytes;
  const size_t size = memory.ReadSome(VirtualAddress(address), bytes);
  return std::string(ByteReader({bytes.data(), size}).ReadCString());
}

std::optional<bool> Vm::Flag(std::string_view name) const {
  const std::vector<uint8_t> flags = Copy(
      Static(layout.statics.flags), Static(layout.statics.flag_count).value() * layout.flag.size);
  for (ByteReader reader(flags); !reader.at_end();) {
    const ByteSpan flag = reader.Take(layout.flag.size);
    if (library.TextAt(layout.flag.name.In(flag)) == name) {
      const auto value = memory.Read<uint8_t>(VirtualAddress(layout.flag.address.In(flag)));
      if (value) return *value != 0;
    }
  }
  return std::nullopt;
}

}  // namespace unspool::hotspot
