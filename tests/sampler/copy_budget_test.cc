#include "sampler/ptrace/copy_budget.h"

#include <gtest/gtest.h>

namespace unspool {
namespace {

using namespace std::chrono_literals;

TEST(CopyBudgetTest, APauseInOneCopyLeavesNoHole) {
  CopyBudget budget;
  const Time start = Clock::now();
  EXPECT_EQ(budget.RestAfter(30us, start), 600us);
  EXPECT_EQ(budget.RestAfter(100ms, start + 1s), 0s);
  EXPECT_EQ(budget.RestAfter(30us, start + 2s), 600us);
  EXPECT_EQ(budget.RestAfter(100ms, start + 1min), 0s);
}

TEST(CopyBudgetTest, CopiesThatAreAlwaysLongKeepToTheirShare) {
  for (const Duration copying : {2ms, 11ms, 80ms}) {
    CopyBudget budget;
    const Time start = Clock::now();
    Duration copied{};
    for (Time now = start; now < start + 10min; copied += copying) {
      now += std::max(copying, budget.RestAfter(copying, now));
    }
    EXPECT_NEAR(copied / std::chrono::duration<double>(10min), 0.05, 0.003);
  }
}

}  // namespace
}  // namespace unspool
