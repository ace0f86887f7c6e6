#pragma once

#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"

namespace unspool {

// The targets of all that looks like a jump with a 32-bit distance. It does not decode, so a few
// are rubbish; those are scattered.
inline std::vector<ElfAddress> ListLongJumps(ElfAddress start, ByteSpan code) {
  std::vector<ElfAddress> targets;
  for (size_t i = 1; i + 5 <= code.size(); ++i) {
    if (code[i] == 0xe9 || (code[i - 1] == 0x0f && (code[i] & 0xf0) == 0x80)) {
      targets.push_back(start + i + 5 + ByteReader(code, i + 1).Read<int32_t>());
    }
  }
  return targets;
}

}  // namespace unspool
