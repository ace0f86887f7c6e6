#pragma once

#include <algorithm>
#include <numeric>
#include <queue>
#include <vector>

#include "base/address.h"

namespace unspool::dwarf {

// Finds the value for an address among ranges that may overlap. The one listed first wins.
template <typename Value>
class RangeMap {
 public:
  struct Entry {
    ElfRange range;
    Value value;
  };

  RangeMap() = default;

  explicit RangeMap(std::vector<Entry> entries) : entries_(std::move(entries)) {
    std::vector<Piece> starts;
    starts.reserve(entries_.size());
    for (uint32_t i = 0; i < entries_.size(); ++i) starts.push_back({entries_[i].range.start, i});
    std::ranges::sort(starts, {}, &Piece::start);

    std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> open;
    for (auto next = starts.begin(); next != starts.end() || !open.empty();) {
      ElfAddress at = next != starts.end() ? next->start : ElfAddress(UINT64_MAX);
      if (!open.empty()) at = std::min(at, entries_[open.top()].range.end);
      for (; next != starts.end() && next->start == at; ++next) open.push(next->entry);
      while (!open.empty() && entries_[open.top()].range.end <= at) open.pop();
      if (!open.empty()) pieces_.push_back({at, open.top()});
    }
  }

  const Value* Find(ElfAddress address) const {
    const auto next = std::ranges::upper_bound(pieces_, address, {}, &Piece::start);
    if (next == pieces_.begin()) return nullptr;
    const Entry& entry = entries_[next[-1].entry];
    return entry.range.Contains(address) ? &entry.value : nullptr;
  }

 private:
  // From `start`, this entry wins until it ends or the next piece starts.
  struct Piece {
    ElfAddress start;
    uint32_t entry;
  };

  std::vector<Entry> entries_;
  std::vector<Piece> pieces_;
};

}  // namespace unspool::dwarf
