#include "symbolize/jit_symbols.h"

#include <fstream>

#include "base/file.h"
#include "gtest/gtest.h"
#include "tests/support/scratch.h"

namespace unspool {
namespace {

template <typename... Fields>
std::string Pack(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

std::string DumpStart(uint32_t padding = 0, uint64_t flags = 0) {
  return Pack(0x4a695444, 1, 40, 62, padding, 1, 0L, flags);
}

std::string DumpRecord(int type, long time, const std::string& body) {
  return Pack(type, static_cast<int>(16 + body.size()), time) + body;
}

std::string DumpLoad(long time, long address, long size, const std::string& name) {
  return DumpRecord(0, time,
                    Pack(1, 1, address, address, size, 0L) + name + '\0' + std::string(size, 'x'));
}

std::string DumpLineEntry(long address, int line, const std::string& file) {
  return Pack(address, line, 0) + file + '\0';
}

class JitSymbolsTest : public testing::Test {
 protected:
  void Append(const std::string& bytes, long now = 0) {
    std::ofstream(path_, std::ios::app) << bytes;
    symbols_.Update(Time(Duration(now)));
  }

  std::string At(uint64_t address, long time = 1000) const {
    const auto symbol = symbols_.Find(VirtualAddress(address), Time(Duration(time)));
    if (!symbol) return "";
    std::string text(symbol->name);
    if (symbol->line != 0)
      text.append(" ").append(symbol->file).append(":" + std::to_string(symbol->line));
    return text;
  }

  Scratch scratch_;
  std::string path_ = scratch_.Write("map", "");
  JitSymbols symbols_{OpenRegularFile(path_).value()};
};

TEST_F(JitSymbolsTest, ReadsPerfMapsAsRuntimesWriteThem) {
  Append(
      "1000 10 JS:*hot /a b.js:1\n0x0000000000002000 0x0000000000000020 void A.run()\r\n"
      "nonsense\n\n3000 0 empty\n4000\t8\ttabs\nffffffffffffffff 9 wraps\n");
  EXPECT_EQ(At(0x100f), "JS:*hot /a b.js:1");
  EXPECT_EQ(At(0x1010), "");
  EXPECT_EQ(At(0x2000), "void A.run()");
  EXPECT_EQ(At(0x3000), "");
  EXPECT_EQ(At(0x4000), "tabs");
  EXPECT_EQ(At(2), "");
}

TEST_F(JitSymbolsTest, WaitsForTheEndOfAHalfWrittenLine) {
  Append("1000 10 first\n2000 10 sec");
  EXPECT_EQ(At(0x2000), "");
  Append("ond\n");
  EXPECT_EQ(At(0x2000), "second");
}

TEST_F(JitSymbolsTest, TakesTheLatestOfOverlappingLinesThatCouldHaveBeenThere) {
  Append("1000 1000 old\n1800 10 newer\n", 100);
  Append("17f0 20 newest\n", 200);
  EXPECT_EQ(At(0x1800, 50), "newer");
  EXPECT_EQ(At(0x1800, 150), "newest");
  EXPECT_EQ(At(0x1810), "old");
}

TEST_F(JitSymbolsTest, StartsOverWhenAMapIsWrittenAnew) {
  Append("1000 10 first\n");
  scratch_.Write("map", "1000 10 a_longer_name\n2000 10 more\n");
  Append("");
  EXPECT_EQ(At(0x1000), "a_longer_name");
  scratch_.Write("map", "1000 10 c\n");
  Append("");
  EXPECT_EQ(At(0x1000), "c");
}

TEST_F(JitSymbolsTest, NamesAJitdumpsCodeAsOfTheSamplesTime) {
  const std::string dump = DumpStart() + DumpLoad(100, 0x1000, 32, "first") +
                           DumpRecord(1, 200, Pack(1, 1, 0L, 0x1000L, 0x5000L, 32L, 0L)) +
                           DumpRecord(4, 250, "ignored") + DumpLoad(300, 0x1010, 32, "second");
  for (const char byte : dump) Append({byte});
  EXPECT_EQ(At(0x1010, 150), "first");
  EXPECT_EQ(At(0x1010, 300), "second");
  EXPECT_EQ(At(0x5000, 300), "first");
}

TEST_F(JitSymbolsTest, DoesNotCompareProcessorTicksWithOurClock) {
  Append(DumpStart(0, 1) + DumpLoad(100, 0x1000, 8, "first") + DumpLoad(9000, 0x1000, 8, "second"));
  EXPECT_EQ(At(0x1000), "second");
}

TEST_F(JitSymbolsTest, ReadsOnAfterMegabytesOfCode) {
  Append(DumpStart() + DumpLoad(1, 0x1000000, 3 << 20, "large") + DumpLoad(2, 0x1000, 8, "small"));
  EXPECT_EQ(At(0x1200000), "large");
  EXPECT_EQ(At(0x1000), "small");
}

TEST_F(JitSymbolsTest, PlacesLinesWhereV8MeantThem) {
  Append(DumpStart(0xdeadbeef) +
         DumpRecord(2, 1,
                    Pack(0x1000L, 2L) + DumpLineEntry(0x1040, 7, "a.js") +
                        DumpLineEntry(0x1048, 9, "\xff")) +
         DumpLoad(1, 0x1000, 16, "hot") +
         DumpRecord(2, 2, Pack(0x2000L, 1L) + DumpLineEntry(0x2040, 7, "\xe2\x14\x02")) +
         DumpLoad(2, 0x2000, 16, "garbled"));
  EXPECT_EQ(At(0x1007), "hot a.js:7");
  EXPECT_EQ(At(0x1008), "hot a.js:9");
  EXPECT_EQ(At(0x2000), "garbled");
}

TEST_F(JitSymbolsTest, KeepsWhatCameBeforeDamage) {
  Append(DumpStart() + DumpLoad(1, 0x1000, 8, "sound") + std::string(64, '\0'));
  EXPECT_EQ(At(0x1000), "sound");
}

}  // namespace
}  // namespace unspool
