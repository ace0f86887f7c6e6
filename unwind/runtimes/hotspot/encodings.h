// How HotSpot packs integers, line tables and names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_reader.h"

namespace unspool::hotspot {

// UNSIGNED5: up to five bytes, of which a low one is the last.
uint32_t ReadCompressed(ByteReader& reader, bool avoids_zero);

class LineTable {
 public:
  LineTable() = default;
  // It is empty if the bytes are cut short.
  LineTable(ByteSpan bytes, bool avoids_zero);

  // 0 if unknown. An index before the first bytecode stands for the method's entry.
  uint32_t LineAt(int32_t bytecode_index) const;

 private:
  struct Row {
    int32_t bytecode_index;
    uint32_t line;
  };

  std::vector<Row> rows_;  // By index.
};

// From a class file's modified UTF-8. Nothing if it is malformed, or holds a control character.
std::optional<std::string> DecodeName(std::string_view encoded);

// `java/util/Map$Entry` becomes `java.util.Map$Entry`. A hidden class loses its address, which
// differs from run to run.
std::string JavaClassName(std::string_view internal_name);

}  // namespace unspool::hotspot
