#include <gtest/gtest.h>

#include <random>

#include "formats/v8/coverage.h"

namespace unspool::v8 {
namespace {

constexpr int64_t kFunctionLength = 40;

int64_t CountAt(const std::vector<CountedRange>& ranges, int64_t offset) {
  int64_t count = -1;
  for (const CountedRange& range : ranges) {
    if (range.start <= offset && offset < range.end) count = range.count;
  }
  return count;
}

// As the reader makes them of any list, nested or not.
std::vector<CountedRange> RandomRanges(std::mt19937& random) {
  const auto range = [&](uint64_t start, uint64_t end) {
    return R"({"startOffset":)" + std::to_string(start) + R"(,"endOffset":)" + std::to_string(end) +
           R"(,"count":)" + std::to_string(random() % 4) + "}";
  };
  std::string json = R"([{"url":"a","functions":[{"ranges":[)" + range(0, kFunctionLength);
  for (int i = 0; i < 12; ++i) {
    const uint64_t start = random() % kFunctionLength;
    json += "," + range(start, start + random() % 25);
  }
  Coverage coverage;
  coverage.Add(JsonDocument::Parse(json + "]}]}]")->root());
  return coverage.scripts["a"].begin()->second.ranges;
}

TEST(V8Coverage, SumsAreRightAtEveryOffsetAndStayNested) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<CountedRange> sum = RandomRanges(random);
    for (int more = 0; more < 3; ++more) {
      const std::vector<CountedRange> before = sum;
      const std::vector<CountedRange> added = RandomRanges(random);
      sum = SumRanges(before, added);
      ASSERT_EQ(sum[0].count, before[0].count + added[0].count);
      for (int64_t at = 0; at < kFunctionLength; ++at) {
        ASSERT_EQ(CountAt(sum, at), CountAt(before, at) + CountAt(added, at)) << round;
      }
      for (size_t i = 0; i < sum.size(); ++i) {
        for (size_t j = i + 1; j < sum.size(); ++j) {
          ASSERT_TRUE(sum[j].start >= sum[i].end ||
                      (sum[j].start >= sum[i].start && sum[j].end <= sum[i].end));
        }
      }
    }
  }
}

}  // namespace
}  // namespace unspool::v8
