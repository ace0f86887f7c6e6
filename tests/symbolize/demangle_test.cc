#include "symbolize/demangle.h"

#include "gmock/gmock.h"

namespace unspool {
namespace {

TEST(Demangle, ReadsEachLanguageByItsOwnRules) {
  EXPECT_EQ(Demangle("_ZN12_GLOBAL__N_14Till4OpenEi"), "(anonymous namespace)::Till::Open(int)");
  EXPECT_EQ(Demangle("_ZN4shop3maxIiEET_S1_S1_"), "shop::max<int>(int, int)");
  EXPECT_EQ(Demangle("_ZN6ledger3hot17h0123456789abcdefE"), "ledger::hot");
  EXPECT_EQ(Demangle("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.1234"),
            "core::ptr::drop_in_place<u8>");
  EXPECT_EQ(Demangle("_RINvNtCsgEmfK2I1SDS_4core3cmp3maxjECsjrHSEGnQ3l9_3std.llvm.77"),
            "core::cmp::max::<usize>");
  EXPECT_EQ(Demangle("_Run"), "_Run");
  EXPECT_EQ(Demangle("_Z"), "_Z");
}

TEST(Demangle, GroupsClonesWithTheirFunction) {
  EXPECT_EQ(Demangle("_Z3runi.constprop.0.isra.0.cold"), "run(int)");
  EXPECT_EQ(Demangle("_ZL3runi.__uniq.1234.llvm.5"), "run(int)");
  EXPECT_EQ(Demangle("parse.lto_priv.0"), "parse");
  EXPECT_EQ(Demangle("parse.part.3"), "parse");
  EXPECT_EQ(Demangle("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(Demangle("main.init.0"), "main.init.0");
}

TEST(Demangle, TakesVeryLongNames) {
  std::string rust = "_RINvC1a1f";
  std::string cpp = "_Z1fI";
  for (int i = 0; i < 300; ++i) {
    rust += "INtC7library9Container";
    cpp += "9ContainerI";
  }
  EXPECT_THAT(Demangle(rust + "h" + std::string(301, 'E')),
              testing::AllOf(testing::StartsWith("a::f::<library::Container<library::Container<"),
                             testing::SizeIs(testing::Gt(4096))));
  EXPECT_THAT(Demangle(cpp + "i" + std::string(301, 'E') + "vv"),
              testing::StartsWith("f<Container<Container<"));
}

TEST(Demangle, LeavesANameThatWouldBeEnormous) {
  // Each parameter is a pair of the one before.
  std::string symbol = "_Z1f1PIiiE";
  for (const char digit : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    const std::string previous = {'S', digit, '_'};
    symbol.append("S_I").append(previous).append(previous).append("E");
  }
  EXPECT_THAT(Demangle(symbol.substr(0, 20)), testing::StartsWith("f(P<int, int>, P<P<"));
  EXPECT_EQ(Demangle(symbol), symbol);
}

}  // namespace
}  // namespace unspool
