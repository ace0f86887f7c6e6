#include <gtest/gtest.h>

#include <tuple>
#include <vector>

#include "formats/store/process_group.h"
#include "formats/thin.h"
#include "formats/time_range.h"

namespace unspool {
namespace {

Profile ProfileOfWallTime() {
  Profile profile;
  profile.AddType({"cpu", "nanoseconds"});
  profile.AddType({"wall", "nanoseconds"});
  return profile;
}

constexpr TypeId kCpuType(0);
constexpr TypeId kWallType(1);

void AddValue(const SampleRow& row, TypeId type, int64_t value, Profile& profile) {
  const size_t position = profile.samples.Add(row);
  profile.samples.values[type][position] = value;
}

TEST(ProcessGroupName, TellsWhatAnInterpreterRuns) {
  const char* const cases[][3] = {
      {"nginx", "nginx: worker process", "nginx"},
      {"python3.11", "/usr/bin/python3.11 -u -X dev /srv/bill.py --now", "python3.11 bill.py"},
      {"python3", "python3 -m http.server 80", "python3 http.server"},
      {"python3", "python3 -c print(secret)", "python3"},
      {"python3", "", "python3"},
      {"java", "java -Xmx1g -cp a.jar:b.jar @more com.acme.Shop 1", "java com.acme.Shop"},
      {"java", "java -jar /srv/shop.jar", "java shop.jar"},
      {"java", "java -Da=1 -cp ...", "java"},
      {"node", "node -r tracer server.js", "node server.js"},
      {"node_exporter", "node_exporter /a", "node_exporter"}};
  for (const auto& [name, command, group] : cases)
    EXPECT_EQ(ProcessGroupName(name, command), group);
}

TEST(KeepSamples, CutsWallTimeToTheRange) {
  Profile profile = ProfileOfWallTime();
  for (const int64_t time : {9, 25, 100, 200}) AddValue({.time = time}, kWallType, 80, profile);
  for (const int64_t time : {9, 10, 30}) AddValue({.time = time}, kCpuType, 5, profile);
  for (int repeat = 0; repeat < 2; ++repeat) {
    KeepSamples({10, 30}, profile);
    EXPECT_EQ(profile.samples.time, (std::vector<int64_t>{25, 30, 10}));
    EXPECT_EQ(profile.samples.values[kWallType], (std::vector<int64_t>{15, 10, 0}));
    EXPECT_EQ(profile.samples.values[kCpuType], (std::vector<int64_t>{0, 0, 5}));
  }
}

TEST(ThinSamples, KeepsEachThreadsTotalAndEachStacksShare) {
  Profile profile = ProfileOfWallTime();
  // The stacks take turns in step with the runs, and the second has nine tenths of the wall time.
  for (int i = 0; i < 40'000; ++i) {
    const SampleRow row = {.stack = StackId(i % 2), .thread = ThreadId(i / 2 % 2), .time = i};
    AddValue(row, kWallType, i % 2 == 0 ? 1 : 9, profile);
    AddValue(row, kCpuType, 1, profile);
  }
  ThinSamples(10, profile);
  const Samples& samples = profile.samples;
  EXPECT_EQ(samples.size(), 8000);
  for (const auto& [type, total, share] :
       {std::tuple(kCpuType, 40'000.0, 0.5), std::tuple(kWallType, 200'000.0, 0.9)}) {
    int64_t of_thread = 0;
    int64_t of_stack = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (samples.thread[i] == ThreadId(1)) of_thread += samples.values[type][i];
      if (samples.stack[i] == StackId(1)) of_stack += samples.values[type][i];
    }
    EXPECT_EQ(of_thread, total / 2);
    EXPECT_NEAR(of_stack / total, share, 0.03);
  }
}

}  // namespace
}  // namespace unspool
