// Unwinds samples of a real compiler, once their rules are cached, with us and with libunwind.

#include <benchmark/benchmark.h>

#include "tests/support/libunwind_walker.h"
#include "tests/support/process_code.h"
#include "tests/support/scratch.h"
#include "unwind/unwinder.h"

namespace unspool {
namespace {

std::vector<std::string> PrepareCompile(const Scratch& scratch) {
  std::string compiler = scratch.Run("g++ -print-prog-name=cc1plus");
  compiler.pop_back();
  scratch.Run("g++ -E -o source.ii " + TestPath("benchmarks/workloads/templates.cc"));
  return {compiler, "-quiet",   "-O2", "-fpreprocessed", scratch.Path("source.ii"),
          "-o",     "/dev/null"};
}

struct CompilerSamples {
  CompilerSamples() {
    process.RunFor(50'000);
    while (samples.size() < 1000 && process.RunFor(500)) samples.push_back(process.TakeSample());
  }

  Scratch scratch;
  SteppedProcess process{PrepareCompile(scratch)};
  std::vector<StackSample> samples;
};

const CompilerSamples& Compiler() {
  static const CompilerSamples compiler;
  return compiler;
}

// `pass` unwinds every sample and returns how many frames it found.
template <typename Pass>
void Measure(benchmark::State& state, Pass pass) {
  const double frames = pass();
  for (auto _ : state) benchmark::DoNotOptimize(pass());
  state.counters["frames"] = frames;
  state.counters["per_frame"] = {
      frames, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

size_t UnwindAll(const ProcessCode& code) {
  std::vector<UnwoundFrame> frames;
  size_t count = 0;
  for (const StackSample& sample : Compiler().samples) {
    Unwinder().Unwind(sample.View(), code.space(), frames);
    count += frames.size();
  }
  return count;
}

void Warm(benchmark::State& state) {
  const ProcessCode code(Compiler().process);
  Measure(state, [&] { return UnwindAll(code); });
}
BENCHMARK(Warm)->Unit(benchmark::kMillisecond);

// With the binaries opened and every rule compiled afresh.
void Cold(benchmark::State& state) {
  Measure(state, [] { return UnwindAll(ProcessCode(Compiler().process)); });
}
BENCHMARK(Cold)->Unit(benchmark::kMillisecond);

void LibunwindWarm(benchmark::State& state) {
  LibunwindWalker walker(Compiler().process.pid());
  std::vector<VirtualAddress> counters;
  Measure(state, [&] {
    size_t count = 0;
    for (const StackSample& sample : Compiler().samples) {
      walker.Walk(sample, counters);
      count += counters.size();
    }
    return count;
  });
}
BENCHMARK(LibunwindWarm)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unspool

BENCHMARK_MAIN();
