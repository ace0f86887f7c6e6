#include "unwind/runtimes/python/capture.h"

namespace unspool {
namespace {

constexpr std::string_view kPythonCaptureTag = "CPython:";

struct StoredPythonEntry {
  uint64_t value;
  uint32_t line;
  uint32_t first_line;
  uint32_t kind;
  uint16_t name_size;  // The two texts follow.
  uint16_t file_size;
};

}  // namespace

void AppendToCapture(const CapturedPythonEntry& entry, std::vector<uint8_t>& capture) {
  const auto append = [&](const void* start, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(start);
    capture.insert(capture.end(), bytes, bytes + size);
  };
  if (capture.empty()) append(kPythonCaptureTag.data(), kPythonCaptureTag.size());
  const StoredPythonEntry stored{entry.value,
                                 entry.line,
                                 entry.first_line,
                                 entry.kind,
                                 static_cast<uint16_t>(entry.name.size()),
                                 static_cast<uint16_t>(entry.file.size())};
  append(&stored, sizeof stored);
  append(entry.name.data(), stored.name_size);
  append(entry.file.data(), stored.file_size);
}

void ParsePythonCapture(ByteSpan capture, std::vector<CapturedPythonEntry>& entries) {
  entries.clear();
  if (!AsText(capture).starts_with(kPythonCaptureTag)) return;
  for (ByteReader reader(capture, kPythonCaptureTag.size()); !reader.at_end();) {
    const auto stored = reader.Read<StoredPythonEntry>();
    const std::string_view name = AsText(reader.Take(stored.name_size));
    const std::string_view file = AsText(reader.Take(stored.file_size));
    if (!reader.ok() || stored.kind > PYTHON_BROKEN) return;
    entries.push_back({static_cast<python_entry_kind>(stored.kind), stored.value, stored.line,
                       stored.first_line, name, file});
  }
}

}  // namespace unspool
