#include "viewer/names/marks.h"

#include <algorithm>
#include <array>

namespace unspool {

void NameMarks::Drop(NameOption option, std::string_view stretch) {
  if (stretch.empty()) return;
  const auto offset = static_cast<uint32_t>(stretch.data() - name_.data());
  edges_.push_back({offset, option, 1});
  edges_.push_back({static_cast<uint32_t>(offset + stretch.size()), option, -1});
}

std::vector<NamePart> NameMarks::Parts() {
  std::sort(edges_.begin(), edges_.end(), [](Edge a, Edge b) { return a.offset < b.offset; });
  std::vector<NamePart> parts;
  uint32_t covered = 0;
  NameOptions dropping = 0;
  const auto cover = [&](uint32_t end) {
    if (end == covered) return;
    if (parts.empty() || parts.back().dropped_by != dropping) parts.push_back({0, dropping});
    parts.back().length += end - covered;
    covered = end;
  };
  std::array<int, kNoArgs + 1> open_stretches = {};  // By option.
  for (const Edge& edge : edges_) {
    cover(edge.offset);
    open_stretches[edge.option] += edge.step;
    dropping = open_stretches[edge.option] > 0 ? dropping | edge.option : dropping & ~edge.option;
  }
  cover(name_.size());
  return parts;
}

}  // namespace unspool
