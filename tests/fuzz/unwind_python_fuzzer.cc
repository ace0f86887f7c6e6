// The input is an interpreter's memory, and also a source file, a line table and a capture.

#include <cstring>

#include "unwind/runtimes/python/capture.h"
#include "unwind/runtimes/python/code_book.h"
#include "unwind/runtimes/python/source_scopes.h"

// Every address falls somewhere in the input.
#define PYTHON_MEMORY unspool::ByteSpan
static inline bool python_copy(PYTHON_MEMORY memory, uint64_t address, void* out, size_t size) {
  const unspool::ByteSpan bytes = unspool::Slice(memory, address % memory.size(), size);
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return bytes.size() == size;
}
#include "unwind/runtimes/python/walk.h"

namespace unspool {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const ByteSpan input(data, size);
  if (size < sizeof(python_process)) return 0;
  python_walk walk{.process = ByteReader(input).Read<python_process>(), .memory = input};
  walk.process.layout.object.str_state_shift %= 8;  // It is a constant of ours.
  python_begin(&walk);
  PythonCodeBook book;
  std::vector<python_entry> entries;
  for (int step = 0; step < 200; ++step) {
    if (python_step(&walk) == PYTHON_HAS_ENTRY) python_resolve(&walk, &entries.emplace_back());
  }
  for (uint32_t i = 0; i < 3; ++i) {
    const PythonCodeCopy::Part part{input, 1u << i};
    book.Add(i, {static_cast<int>(9 + i), data[0], {part, part, part}});
    entries.push_back({i, data[1], PYTHON_FRAME});
  }
  std::vector<CapturedPythonEntry> parsed;
  ParsePythonCapture(book.Capture(entries), parsed);
  ParsePythonCapture(input, parsed);
  SourceOutline(AsText(input)).Prefix("<lambda>", data[2]);
  return 0;
}

}  // namespace unspool
