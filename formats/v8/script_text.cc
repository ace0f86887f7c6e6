#include "formats/v8/script_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace unspool::v8 {
namespace {

int64_t Utf16Length(std::string_view utf8) {
  int64_t length = 0;
  for (const unsigned char byte : utf8) length += byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
  return length;
}

// Skips spaces and comments, and what only closes a block: `} else {` belongs to its `else`.
// Only a comment that starts a line is followed into the next, as one further on may be a string.
size_t FindFirstToken(std::string_view line, bool& is_in_comment) {
  for (size_t at = line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;; at += 2) {
    if (is_in_comment) {
      at = line.find("*/", at);
      if (at == line.npos) return at;
      is_in_comment = false;
      continue;
    }
    at = line.find_first_not_of(" \t\r}]);,", at);
    if (at == line.npos) return at;
    const std::string_view start = line.substr(at, 2);
    if (start == "//" || start == "#!") return line.npos;
    if (start != "/*") return at;
    is_in_comment = true;
  }
}

}  // namespace

ScriptText::ScriptText(std::string_view utf8) {
  bool is_in_comment = false;
  for (const absl::string_view piece : absl::StrSplit(ToAbsl(utf8), '\n')) {
    const std::string_view line = ToStd(piece);
    const size_t token = FindFirstToken(line, is_in_comment);
    lines_.push_back(
        {length_, token == line.npos ? -1 : length_ + Utf16Length(line.substr(0, token))});
    length_ += Utf16Length(line) + 1;
  }
  --length_;
}

uint32_t ScriptText::LineAt(int64_t offset) const {
  return std::ranges::upper_bound(lines_, offset, {}, &Line::start) - lines_.begin();
}

}  // namespace unspool::v8
