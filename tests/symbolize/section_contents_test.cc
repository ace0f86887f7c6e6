#include "base/elf/section_contents.h"

#include "tests/symbolize/naming.h"

namespace unspool {
namespace {

using LazySectionTest = NamingTest;

TEST_F(LazySectionTest, DecompressesLittleMoreThanIsRead) {
  const std::string text = scratch_.Run(
      "seq 400000 | tee text && gcc -c library.c && objcopy --add-section .debug_info=text "
      "library.o");
  for (const std::string kind : {"zlib", "zstd"}) {
    scratch_.Run("objcopy --compress-debug-sections=" + kind + " library.o packed.o");
    const auto elf = OpenElf("packed.o");
    LazySection section(*elf, ".debug_info");
    EXPECT_EQ(section.size(), text.size());
    const ByteSpan start = section.UpTo(1000);
    EXPECT_GE(start.size(), 1000);
    EXPECT_LT(start.size(), text.size() / 50);
    EXPECT_TRUE(text.starts_with(AsText(start)));
    EXPECT_TRUE(AsText(section.All()) == text);
    EXPECT_TRUE(text.starts_with(AsText(start)));
  }
}

TEST_F(LazySectionTest, IsCachedByBuildAndContents) {
  setenv("XDG_CACHE_HOME", scratch_.Path("cache").c_str(), 1);
  scratch_.Run("gcc -shared -Wl,--build-id library.c -o library.so");
  for (const std::string last : {"400000", "400000", "400001"}) {
    const std::string text =
        scratch_.Run("seq " + last +
                     " | tee text && objcopy --add-section .debug_info=text library.so full.so "
                     "&& objcopy --compress-debug-sections full.so packed.so");
    const auto elf = OpenElf("packed.so");
    EXPECT_TRUE(AsText(LazySection(*elf, ".debug_info").All()) == text);
  }
  EXPECT_EQ(scratch_.Run("ls cache/unspool | wc -l"), "2\n");
  unsetenv("XDG_CACHE_HOME");
}

}  // namespace
}  // namespace unspool
