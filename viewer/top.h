// Rankings of one sample type's cost. A sample counts once toward a row's total, however deep its
// recursion.
#pragma once

#include <string>
#include <vector>

#include "formats/profile.h"
#include "viewer/stack_costs.h"

namespace unspool {

struct TopRow {
  std::string name;
  Cost cost;
};

struct Top {
  // As in StackCosts.
  int64_t total = 0;
  int64_t magnitude = 0;
  int64_t stackless = 0;
  // Those that cost anything, largest self first.
  std::vector<TopRow> rows;
};

// Functions of one name share a row.
Top TopFunctions(const Profile& profile, TypeId type);

enum class TopOrder { kSelf, kTotal, kName };

// Costs are ordered by size, whatever their sign.
void SortRows(std::vector<TopRow>& rows, TopOrder order);

}  // namespace unspool
