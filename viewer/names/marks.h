#pragma once

#include <string_view>
#include <vector>

#include "viewer/names/parts.h"

namespace unspool {

// Collects the stretches of one name that each option drops. They may nest and overlap.
class NameMarks {
 public:
  explicit NameMarks(std::string_view name) : name_(name) {}

  // `stretch` is a view into the name.
  void Drop(NameOption option, std::string_view stretch);
  std::vector<NamePart> Parts();

 private:
  struct Edge {
    uint32_t offset;
    NameOption option;
    int8_t step;  // +1 where a stretch starts, -1 where it ends.
  };

  std::string_view name_;
  std::vector<Edge> edges_;
};

}  // namespace unspool
