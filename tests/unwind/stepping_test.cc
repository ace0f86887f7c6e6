// Steps real programs an instruction at a time. The calls and returns that are seen on the way give
// the true stack at each one, whatever tables the program has.

#include <gtest/gtest.h>

#include <algorithm>

#include "base/memory_reader.h"
#include "tests/support/process_code.h"
#include "tests/support/scratch.h"
#include "unwind/unwinder.h"

namespace unspool {
namespace {

// The callers that have been seen to call, outermost first.
class ShadowStack {
 public:
  struct Caller {
    VirtualAddress address;  // As in UnwoundFrame.
    VirtualAddress sp;
    VirtualAddress resumes_at;
  };

  const std::vector<Caller>& callers() const { return callers_; }

  void Follow(const Registers& before, const SteppedProcess& process) {
    const Registers& now = process.registers();
    const auto left = std::find_if(callers_.begin(), callers_.end(), [&](const Caller& caller) {
      return caller.sp < now.sp() || (caller.sp == now.sp() && caller.resumes_at == now.pc());
    });
    callers_.erase(left, callers_.end());
    if (now.sp() >= before.sp()) return;
    const ProcessMemory memory(process.pid());
    const VirtualAddress top(memory.Read<uint64_t>(now.sp()).value_or(0));
    const bool jumped = now.pc() - before.pc() > 15 || top == now.pc();
    if (now.sp() + kWordSize == before.sp() && top - before.pc() - 1 < 15 && top != now.pc()) {
      callers_.push_back({top - 1, before.sp(), top});
    } else if (jumped && before.sp() - now.sp() > 512) {
      // Only a signal does this.
      callers_.push_back({before.pc(), before.sp(), before.pc()});
      callers_.push_back({top, now.sp() + kWordSize, top});
    }
  }

 private:
  std::vector<Caller> callers_;
};

struct Tally {
  int points = 0;
  int whole = 0;
  int guessed = 0;
  std::string first_wrong;
  std::string first_truncated;
};

// Compares the stacks up to the next breakpoint. `base` is the stack at the start.
Tally StepThrough(SteppedProcess& process, const std::vector<UnwoundFrame>& base) {
  constexpr int kMostPoints = 15'000;
  ProcessCode code(process);
  ShadowStack shadow;
  Tally tally;
  std::vector<UnwoundFrame> frames;
  while (tally.points < kMostPoints &&
         ProcessMemory(process.pid()).Read<uint8_t>(process.registers().pc()) != 0xcd) {
    const Registers before = process.registers();
    if (!process.Step()) throw std::runtime_error("the program ended before its breakpoint");
    if (process.made_system_call()) code.Reload();
    shadow.Follow(before, process);

    const Registers& now = process.registers();
    std::vector<VirtualAddress> truth = {now.pc()};
    for (auto caller = shadow.callers().rbegin(); caller != shadow.callers().rend(); ++caller) {
      truth.push_back(caller->address);
    }
    for (size_t i = 1; i < base.size(); ++i) truth.push_back(base[i].address);
    const UnwindResult result =
        Unwinder().Unwind(process.TakeSample().View(), code.space(), frames);
    const bool is_whole = result.end == StackEnd::kWhole;
    bool is_right = is_whole ? frames.size() == truth.size() : frames.size() <= truth.size();
    for (size_t i = 0; is_right && i < frames.size(); ++i) is_right = frames[i].address == truth[i];

    ++tally.points;
    tally.whole += is_whole;
    tally.guessed += result.guessed;
    std::string& note = is_right ? tally.first_truncated : tally.first_wrong;
    if ((!is_right || !is_whole) && note.empty()) {
      for (const UnwoundFrame& frame : frames) note += code.Describe(frame.address) + " ";
      note += "and not ";
      for (const VirtualAddress address : truth) note += code.Describe(address) + " ";
    }
  }
  return tally;
}

Tally StepBetweenBreakpoints(const std::string& program) {
  SteppedProcess process({program});
  EXPECT_TRUE(process.RunToBreakpoint());
  const ProcessCode code(process);
  std::vector<UnwoundFrame> base;
  EXPECT_EQ(Unwinder().Unwind(process.TakeSample().View(), code.space(), base).end,
            StackEnd::kWhole);
  // main, one or two functions of libc, and the entry stub.
  EXPECT_TRUE(base.size() == 3 || base.size() == 4) << base.size();
  const UnwoundFrame& root = base.back();
  EXPECT_LT(root.region->ToElf(root.address) - root.region->table->elf().entry(), 48);
  return StepThrough(process, base);
}

struct Build {
  std::string name;
  std::string compiler;  // With its options.
  std::string afterwards = "true";

  friend void PrintTo(const Build& build, std::ostream* out) { *out << build.compiler; }
};

std::string BuildTour(const Scratch& scratch, const Build& build) {
  const std::string library = TestPath("unwind/programs/tour_library.c");
  const bool is_static = build.compiler.find("-static") != std::string::npos;
  if (!is_static) scratch.Run(build.compiler + " -shared -fPIC -o libtour.so " + library);
  scratch.Run(build.compiler + " -o tour " + TestPath("unwind/programs/tour.c") + " " +
              (is_static ? library : scratch.Path("libtour.so")) + " && " + build.afterwards);
  return scratch.Path("tour");
}

class Tour : public testing::TestWithParam<Build> {};

TEST_P(Tour, HasItsTrueStackAtEveryInstruction) {
  const Scratch scratch;
  const Tally tally = StepBetweenBreakpoints(BuildTour(scratch, GetParam()));
  EXPECT_GT(tally.points, 1000);
  EXPECT_EQ(tally.first_wrong, "");
  EXPECT_EQ(tally.whole, tally.points) << tally.first_truncated;
  EXPECT_GT(tally.guessed, 0);
}

// Sets the encodings of the search table's count and rows to DW_EH_PE_omit.
constexpr char kEmptySearchTable[] =
    "printf '\\377\\377' | dd of=tour conv=notrunc status=none bs=1 "
    "seek=$(($(readelf -lW tour | awk '/GNU_EH_FRAME/ {print $2}') + 2))";

INSTANTIATE_TEST_SUITE_P(
    , Tour,
    testing::Values(
        Build{"Bfd", "gcc -O2"}, Build{"BfdIbt", "gcc -O2 -fcf-protection -Wl,-z,ibtplt"},
        Build{"GoldNoPie", "gcc -O2 -fuse-ld=gold -no-pie"}, Build{"Lld", "clang -O2 -fuse-ld=lld"},
        Build{"Mold", "gcc -O2 -fuse-ld=mold"}, Build{"MoldNoPie", "gcc -O2 -fuse-ld=mold -no-pie"},
        Build{"Static", "gcc -O2 -static"}, Build{"NoSearchTable", "gcc -O2 -Wl,--no-eh-frame-hdr"},
        Build{"EmptySearchTable", "gcc -O2", kEmptySearchTable},
        Build{"NoSections", "gcc -O2", "llvm-objcopy --strip-sections tour"},
        Build{"StaticNoSections", "gcc -O2 -s -static", "llvm-objcopy --strip-sections tour"},
        Build{"DebugFrame", "gcc -O2 -g -gz -fno-asynchronous-unwind-tables"},
        Build{"NoTablesUnoptimised", "gcc -O0 -s -fno-asynchronous-unwind-tables"},
        Build{"NoTablesGcc", "gcc -O2 -s -fno-asynchronous-unwind-tables"},
        Build{"NoTablesClang", "clang -O2 -s -fno-asynchronous-unwind-tables -fno-unwind-tables"},
        Build{"Musl", "musl-gcc -O2"}, Build{"MuslStatic", "musl-gcc -Os -s -static"}),
    [](const auto& info) { return info.param.name; });

TEST(Stepping, OddFramesAndNestedSignalsHaveTheirTrueStacks) {
  for (const std::string compiler : {"gcc -O2", "musl-gcc -O2 -static"}) {
    const Scratch scratch;
    scratch.Run(compiler + " -o odd " + TestPath("unwind/programs/odd_frames.c"));
    const Tally tally = StepBetweenBreakpoints(scratch.Path("odd"));
    EXPECT_GT(tally.points, 100);
    EXPECT_EQ(tally.first_wrong, "");
    EXPECT_EQ(tally.whole, tally.points) << tally.first_truncated;
  }
}

TEST(Stepping, AProcessHasItsTrueStackFromItsFirstInstruction) {
  for (const std::string compiler : {"gcc -O2", "musl-gcc -O2", "gcc -O2 -static"}) {
    const Scratch scratch;
    SteppedProcess process({BuildTour(scratch, {.compiler = compiler})});
    const Tally tally = StepThrough(process, {});
    EXPECT_GT(tally.points, 5000);
    EXPECT_EQ(tally.first_wrong, "");
    EXPECT_EQ(tally.whole, tally.points) << tally.first_truncated;
  }
}

}  // namespace
}  // namespace unspool
