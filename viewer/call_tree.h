#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/profile.h"
#include "viewer/stack_costs.h"

namespace unspool {

// All the stacks that have the same names from the root to here.
struct CallNode {
  StringId name;
  FrameId frame;       // One that it stands for. None for a process.
  uint32_t depth = 0;  // 0 at a root.
  Cost cost;
  Cost baseline;
  // The sum of its samples' sizes. Unlike a total, it is never less than a child's.
  int64_t extent = 0;
};

enum class SiblingOrder { kHeaviestFirst, kByName };

// In depth-first order, without the nodes that cost nothing. A sample whose process has a name
// hangs under that name.
std::vector<CallNode> BuildCallTree(const Profile& profile, TypeId type, SiblingOrder order,
                                    std::optional<TypeId> baseline = std::nullopt);

}  // namespace unspool
