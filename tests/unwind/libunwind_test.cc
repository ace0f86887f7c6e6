#include <gtest/gtest.h>

#include "tests/support/libunwind_walker.h"
#include "tests/support/process_code.h"
#include "tests/support/scratch.h"
#include "unwind/unwinder.h"

namespace unspool {
namespace {

// Stops the program at up to 1,000 moments, and at a few instructions after each.
void CompareWithLibunwind(const std::vector<std::string>& command) {
  SteppedProcess process(command);
  ProcessCode code(process);
  LibunwindWalker oracle(process.pid());
  std::vector<UnwoundFrame> frames;
  std::vector<VirtualAddress> expected;
  int points = 0;
  int compared = 0;
  for (; points < 3000 && (points % 4 == 0 ? process.RunFor(100) : process.Step()); ++points) {
    const StackSample sample = process.TakeSample();
    UnwindResult result = Unwinder().Unwind(sample.View(), code.space(), frames);
    if (result.end == StackEnd::kUnknownCode) {
      code.Reload();
      result = Unwinder().Unwind(sample.View(), code.space(), frames);
    }
    const std::string leaf = code.Describe(sample.registers.pc());
    ASSERT_EQ(result.end, StackEnd::kWhole) << leaf;
    // Without call frame information libunwind assumes a frame pointer, and so is no oracle.
    const bool is_in_loader = code.Describe(frames.back().address).find("/ld-") != leaf.npos;
    const bool is_in_vdso = leaf.starts_with("[vdso]");  // It finds no file for that.
    if (result.guessed || is_in_loader || is_in_vdso || !oracle.Walk(sample, expected)) continue;
    ++compared;
    ASSERT_EQ(frames.size(), expected.size()) << leaf;
    for (size_t i = 0; i < frames.size(); ++i) {
      ASSERT_EQ((frames[i].address + (i == 0 ? 0 : 1)).value(), expected[i].value()) << leaf;
    }
  }
  EXPECT_GT(compared, 1000);
  EXPECT_GT(compared, points * 0.8);
}

TEST(Libunwind, AgreesOnACompiler) {
  const Scratch scratch;
  std::string compiler = scratch.Run("g++ -print-prog-name=cc1plus");
  compiler.pop_back();
  scratch.Run("g++ -E -o source.ii " + TestPath("benchmarks/workloads/templates.cc"));
  CompareWithLibunwind(
      {compiler, "-quiet", "-O2", "-fpreprocessed", scratch.Path("source.ii"), "-o", "/dev/null"});
}

TEST(Libunwind, AgreesOnAnInterpreter) {
  CompareWithLibunwind(
      {"/usr/bin/python3", "-c",
       "import json, zlib\n"
       "while 1: zlib.compress(json.dumps(sorted(map(str, range(999)))).encode())"});
}

}  // namespace
}  // namespace unspool
