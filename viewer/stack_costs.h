#pragma once

#include <cstdint>
#include <vector>

#include "formats/profile.h"

namespace unspool {

struct Cost {
  int64_t self = 0;   // Of the samples that end here.
  int64_t total = 0;  // Of the samples that pass through here.

  bool operator==(const Cost&) const = default;
};

// Whatever stack nodes are grouped by: a function's name, a source line, a module, a caller.
using GroupId = Index<struct GroupTag>;

// One sample type's values, summed over a profile's tree of stacks.
class StackCosts {
 public:
  StackCosts(const Profile& profile, TypeId type);

  int64_t total() const { return total_; }
  // The sum of the values' sizes. Shares are taken of this, as a delta's total can be zero.
  int64_t magnitude() const { return magnitude_; }
  // Of the samples that have no frame.
  int64_t stackless() const { return stackless_; }

  // A node may be in no group. A sample counts once toward a group's total, however many of its
  // nodes are in that group.
  Table<GroupId, Cost> ByGroup(const Table<StackId, GroupId>& group_of, size_t group_count) const;

 private:
  // A node in depth-first order, so that its descendants are those before position `end`.
  struct Visit {
    StackId stack;
    uint32_t end = 0;
    Cost cost;
  };

  std::vector<Visit> visits_;
  int64_t total_ = 0;
  int64_t magnitude_ = 0;
  int64_t stackless_ = 0;
};

}  // namespace unspool
