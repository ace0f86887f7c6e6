// Relates V8's URLs and offsets to files and lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace unspool::v8 {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Where the lines of a script lie, in UTF-16 units.
class ScriptText {
 public:
  struct Line {
    int64_t start;
    int64_t code;  // Where its first token starts; -1 if it is blank or a comment.
  };

  explicit ScriptText(std::string_view utf8);

  int64_t length() const { return length_; }
  const std::vector<Line>& lines() const { return lines_; }
  // From 1.
  uint32_t LineAt(int64_t offset) const;

 private:
  std::vector<Line> lines_;
  int64_t length_ = 0;
};

}  // namespace unspool::v8
