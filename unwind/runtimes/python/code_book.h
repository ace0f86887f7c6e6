#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "unwind/runtimes/python/entry.h"
#include "unwind/runtimes/python/line_table.h"

namespace unspool {

// What a code object said of itself, as it lay in memory.
struct PythonCodeCopy {
  struct Part {
    ByteSpan bytes;
    uint32_t width = 1;  // Of a character.
    bool is_whole = true;
  };

  int minor = 0;
  uint32_t first_line = 0;
  std::array<Part, PYTHON_PARTS> parts;
};

// The code objects that a sampler has met, in any process, by their keys. Each is copied during the
// first sample that holds it: a module's is freed as soon as it has run.
class PythonCodeBook {
 public:
  bool Contains(uint64_t key) const { return codes_.contains(key); }
  void Add(uint64_t key, const PythonCodeCopy& copy);

  // Names one walk's entries, for RuntimeSample::captured.
  std::vector<uint8_t> Capture(std::span<const python_entry> entries);

 private:
  struct Code {
    std::string name;
    std::string file;
    uint32_t first_line;
    PythonLineTable lines;
    uint64_t last_capture = 0;
  };

  absl::flat_hash_map<uint64_t, Code> codes_;
  uint64_t captures_ = 0;
  std::vector<uint8_t> capture_;  // Keeps its storage.
};

}  // namespace unspool
