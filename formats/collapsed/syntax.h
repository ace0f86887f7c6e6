// What the reader and the writer of collapsed stacks must agree on. The format has no escapes.
#pragma once

#include <string_view>

#include "base/frame_kind.h"

namespace unspool {

struct KindSuffix {
  std::string_view text;
  FrameKind kind;
  bool written;
};

// The last two are async-profiler's, for the interpreter and for C1.
inline constexpr KindSuffix kKindSuffixes[] = {{"_[j]", FrameKind::kJit, true},
                                               {"_[i]", FrameKind::kInlined, true},
                                               {"_[k]", FrameKind::kKernel, true},
                                               {"_[0]", FrameKind::kInterpreted, false},
                                               {"_[1]", FrameKind::kJit, false}};

// A comment may end in a number, and a stack may start with a private method, `#run;step 5`.
inline bool IsCollapsedComment(std::string_view line) {
  if (!line.starts_with('#') && !line.starts_with("//")) return false;
  const size_t end_of_word = line.find_first_of("; \t");
  return end_of_word == std::string_view::npos || line[end_of_word] != ';';
}

// Nothing announces a before/after pair but how many numbers its lines end in.
struct LineShapes {
  // A pair may have the odd other line, such as a total or one that was cut off.
  bool IsPair() const { return two_numbers > 0 && two_numbers >= 4 * one_number; }
  bool MayBePair() const { return two_numbers > one_number; }

  size_t one_number = 0;
  size_t two_numbers = 0;
};

}  // namespace unspool
