#include "viewer/top.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace unspool {

Top TopFunctions(const Profile& profile, TypeId type) {
  Table<StackId, GroupId> group_of(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    const FunctionId function = profile.frames[profile.stacks[id].frame].function;
    if (function.valid()) group_of[id] = GroupId(profile.functions[function].name.value());
  }
  const StackCosts stack_costs(profile, type);
  const Table<GroupId, Cost> costs = stack_costs.ByGroup(group_of, profile.strings.size());
  Top top{stack_costs.total(), stack_costs.magnitude(), stack_costs.stackless()};
  for (const GroupId group : costs.ids()) {
    if (costs[group] == Cost()) continue;
    top.rows.push_back({std::string(profile.strings[StringId(group.value())]), costs[group]});
  }
  SortRows(top.rows, TopOrder::kSelf);
  return top;
}

void SortRows(std::vector<TopRow>& rows, TopOrder order) {
  const auto rank = [order](const TopRow& row) {
    const int64_t self = order == TopOrder::kName ? 0 : -std::abs(row.cost.self);
    const int64_t total = order == TopOrder::kName ? 0 : -std::abs(row.cost.total);
    return std::tuple(order == TopOrder::kTotal ? total : self,
                      order == TopOrder::kTotal ? self : total, std::string_view(row.name));
  };
  std::sort(rows.begin(), rows.end(),
            [&](const TopRow& a, const TopRow& b) { return rank(a) < rank(b); });
}

}  // namespace unspool
