#include "symbolize/dwarf/range_map.h"

#include <random>

#include "gtest/gtest.h"

namespace unspool::dwarf {
namespace {

TEST(RangeMap, FindsTheFirstRangeThatHoldsAnAddress) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<RangeMap<int>::Entry> entries(round % 12);
    for (int i = 0; i < round % 12; ++i) {
      entries[i] = {{ElfAddress(random() % 40), ElfAddress(random() % 40)}, i};
    }
    const RangeMap<int> map(entries);
    for (ElfAddress address; address < ElfAddress(41); address = address + 1) {
      const auto first = std::ranges::find_if(
          entries, [address](const auto& entry) { return entry.range.Contains(address); });
      const int* found = map.Find(address);
      ASSERT_EQ(found != nullptr ? *found : -1, first != entries.end() ? first->value : -1);
    }
  }
}

}  // namespace
}  // namespace unspool::dwarf
