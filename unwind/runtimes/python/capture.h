// One sample's Python frames, as they travel in RuntimeSample::captured. They stand alone, so a
// sample can be dropped or replayed, and its process may be long gone.
#pragma once

#include <string_view>
#include <vector>

#include "base/byte_reader.h"
#include "unwind/runtimes/python/entry.h"

namespace unspool {

struct CapturedPythonEntry {
  python_entry_kind kind = PYTHON_FRAME;
  uint64_t value = 0;  // As in python_entry.
  uint32_t line = 0;
  uint32_t first_line = 0;
  // Only a sample's first frame with a given key has these.
  std::string_view name;
  std::string_view file;
};

// Innermost first. Frames with no boundary after them are the last that the walk had time for.
void AppendToCapture(const CapturedPythonEntry& entry, std::vector<uint8_t>& capture);

// Replaces `entries`, which then point into `capture`. Another runtime's capture gives none.
void ParsePythonCapture(ByteSpan capture, std::vector<CapturedPythonEntry>& entries);

}  // namespace unspool
