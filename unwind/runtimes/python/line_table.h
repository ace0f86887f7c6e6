#pragma once

#include <vector>

#include "base/byte_reader.h"

namespace unspool {

// Which source line each instruction of a code object came from.
class PythonLineTable {
 public:
  // `table` is co_lnotab in 3.9 and co_linetable after. It may be damaged, or only a beginning.
  PythonLineTable(int minor, uint32_t first_line, ByteSpan table, bool is_whole);

  // For an offset in bytes. 0 if the instruction has no line.
  uint32_t LineAt(int32_t offset) const;

 private:
  struct Run {
    int64_t end;
    uint32_t line;
  };

  void Extend(int64_t bytes, int64_t line);
  void DecodeSteps(ByteReader reader, bool is_whole);
  void DecodeRanges(ByteReader reader);
  void DecodeLocations(ByteReader reader);

  uint32_t first_line_;
  std::vector<Run> runs_;
};

}  // namespace unspool
