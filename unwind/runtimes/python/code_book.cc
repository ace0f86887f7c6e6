#include "unwind/runtimes/python/code_book.h"

#include <cstring>

#include "base/unicode.h"
#include "unwind/runtimes/python/capture.h"

namespace unspool {
namespace {

// A str is an array of code points. Python keeps a path's undecodable bytes as lone surrogates.
std::string DecodeStr(const PythonCodeCopy::Part& part) {
  std::string text;
  for (size_t at = 0; part.width - 1 < 4 && at + part.width <= part.bytes.size();
       at += part.width) {
    char32_t point = 0;
    std::memcpy(&point, &part.bytes[at], part.width);
    if (point >= 0xdc80 && point <= 0xdcff) {
      text.push_back(static_cast<char>(point));
    } else {
      text += ToUtf8<char32_t>({&point, 1});
    }
  }
  return part.is_whole || text.empty() ? text : text + "...";
}

}  // namespace

void PythonCodeBook::Add(uint64_t key, const PythonCodeCopy& copy) {
  if (Contains(key)) return;
  const PythonCodeCopy::Part& lines = copy.parts[PYTHON_PART_LINES];
  codes_.emplace(
      key, Code{DecodeStr(copy.parts[PYTHON_PART_NAME]), DecodeStr(copy.parts[PYTHON_PART_FILE]),
                copy.first_line,
                PythonLineTable(copy.minor, copy.first_line, lines.bytes, lines.is_whole)});
}

std::vector<uint8_t> PythonCodeBook::Capture(std::span<const python_entry> entries) {
  ++captures_;
  capture_.clear();
  for (const python_entry& entry : entries) {
    CapturedPythonEntry captured{static_cast<python_entry_kind>(entry.kind)};
    if (entry.kind != PYTHON_FRAME) {
      captured.value = entry.value;
    } else if (const auto found = codes_.find(entry.value); found != codes_.end()) {
      Code& code = found->second;
      // From 3.13, a frame of the interpreter's own checks what __init__ returns.
      if (code.file == "__init__" && code.name == code.file) continue;
      captured.value = entry.value;
      captured.line = code.lines.LineAt(entry.offset);
      if (std::exchange(code.last_capture, captures_) != captures_) {
        captured.first_line = code.first_line;
        captured.name = code.name;
        captured.file = code.file;
      }
    }
    AppendToCapture(captured, capture_);
  }
  return capture_;
}

}  // namespace unspool
