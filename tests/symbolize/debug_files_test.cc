#include <elf.h>
#include <fcntl.h>

#include <random>

#include "base/file.h"
#include "symbolize/elf_namer.h"
#include "tests/symbolize/naming.h"

namespace unspool {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr char kOtherBuild[] = "g++ -O1 -g shop.cc tax.cc -o ";

class DebugFilesTest : public NamingTest {
 protected:
  // Builds `app`, and notes what its code is called while all is in one file.
  void Build(const std::string& compiler = "g++ -g") {
    scratch_.Run(compiler + " -O2 shop.cc tax.cc -o app");
    whole_ = NameAll("app");
    ASSERT_THAT(whole_.stacks, Contains(HasSubstr("Drawer::Open")));
  }

  void Strip() {
    scratch_.Run(
        "objcopy --only-keep-debug app app.dbg && strip app &&"
        "objcopy --add-gnu-debuglink=app.dbg app");
  }

  void ExpectWhole(const std::string& when) {
    const Named named = NameAll("app");
    EXPECT_EQ(named.stacks, whole_.stacks) << when;
    EXPECT_EQ(named.note, "") << when;
  }

  std::string BuildIdPath() const {
    const std::string id = OpenElf("app")->build_id();
    return ".build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug";
  }

  Named whole_;
};

TEST_F(DebugFilesTest, FindsADebugFileInEachPlace) {
  Build();
  Strip();
  ExpectWhole("beside the binary");
  options_.debug_dirs = {scratch_.Path("none"), scratch_.Path("dir/")};
  for (const std::string& place :
       {std::string(".debug/app.dbg"), std::string("app.debug"), std::string("dir/app.dbg"),
        std::string("dir/app"), "dir" + scratch_.Path("app.dbg"), "dir/" + BuildIdPath(),
        "dir/" + OpenElf("app")->build_id() + "/debuginfo"}) {
    scratch_.Run("mkdir -p $(dirname " + place + ")");
    scratch_.Run("mv app.dbg " + place);
    ExpectWhole(place);
    scratch_.Run("mv " + place + " app.dbg");
  }
}

TEST_F(DebugFilesTest, FindsADebugFileWithTheBinarysOwnName) {
  Build();
  scratch_.Run(
      "mkdir .debug && objcopy --only-keep-debug app .debug/app && strip app &&"
      "objcopy --add-gnu-debuglink=.debug/app app");
  ExpectWhole("");
}

TEST_F(DebugFilesTest, RefusesAStaleDebugFileByBuildIdOrChecksum) {
  for (const std::string flags : {" -Wl,--build-id", " -Wl,--build-id=none"}) {
    Build("g++ -g" + flags);
    Strip();
    scratch_.Run("mkdir -p .debug && mv app.dbg good && " + (kOtherBuild + ("app.dbg" + flags)));
    const Named named = NameAll("app");
    EXPECT_THAT(named.stacks, testing::Each(testing::StartsWith("app+0x")));
    EXPECT_THAT(named.note, AllOf(HasSubstr(scratch_.Path("app.dbg is of another build")),
                                  HasSubstr(scratch_.Path(".debug/app.dbg"))));
    scratch_.Run("mv good .debug/app.dbg");
    ExpectWhole(flags);
  }
}

TEST_F(DebugFilesTest, LooksUnderTheRootOfAnotherNamespace) {
  Build();
  Strip();
  // The link is absolute, so it leads to the file only if it is followed inside that root.
  const std::string link = "root/usr/lib/debug/" + BuildIdPath();
  scratch_.Run("mkdir -p $(dirname " + link + ") && mv app.dbg root/kept && ln -s /kept " + link);
  const auto root = std::make_shared<UniqueFd>(open(scratch_.Path("root").c_str(), O_PATH));
  const auto namer = OpenElfNamer({OpenElf("app"), "/opt/app", root}, options_);
  const ElfAddress first = AddressesIn("app").front();
  EXPECT_EQ(Describe(namer->Name({&first, 1}).front(), true), whole_.stacks.front());
  EXPECT_EQ(namer->Note(), "");
}

TEST_F(DebugFilesTest, ReadsEveryKindOfCompression) {
  Build();
  for (const std::string kind : {"zlib", "zlib-gnu", "zstd"}) {
    scratch_.Run("objcopy --compress-debug-sections=" + kind + " app");
    ExpectWhole(kind);
  }
}

TEST_F(DebugFilesTest, KeepsSymbolsWhenASectionDeclaresAnAbsurdSize) {
  Build("g++ -g -gz");
  const auto elf = OpenElf("app");
  std::string bytes(AsText(elf->bytes()));
  const size_t header = elf->FindSection(".debug_info")->bytes.data() - elf->bytes().data();
  bytes[header + offsetof(Elf64_Chdr, ch_size) + 6] = 1;
  scratch_.Write("damaged", bytes);
  const Named named = NameAll("damaged");
  EXPECT_THAT(named.stacks, Contains("main"));
  EXPECT_THAT(named.note, HasSubstr(".debug_info declares a size of"));
}

TEST_F(DebugFilesTest, SurvivesDamageAnywhereInTheDwarf) {
  Build();
  const auto elf = OpenElf("app");
  const size_t first = elf->FindSection(".debug_aranges")->bytes.data() - elf->bytes().data();
  const size_t size = elf->FindSection(".symtab")->bytes.data() - elf->bytes().data() - first;
  const std::vector<ElfAddress> addresses = AddressesIn("app", ".text", 60);
  std::mt19937 random(1);
  int noticed = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<uint8_t> bytes(elf->bytes().begin(), elf->bytes().end());
    for (int i = 0; i < 20; ++i) bytes[first + random() % size] = random();
    const auto namer = OpenElfNamer({*ElfFile::FromBytes(bytes), "app"}, options_);
    for (const SourceFrames& frames : namer->Name(addresses)) {
      ASSERT_FALSE(frames.empty());
      for (const SourceFrame& frame : frames) ASSERT_NE(frame.name, "");
    }
    noticed += namer->Note().find("damaged") != std::string::npos;
  }
  EXPECT_GT(noticed, 30);
}

TEST_F(DebugFilesTest, FollowsDwzToItsSharedFile) {
  for (const std::string flags : {"", "--dwarf-5"}) {
    Build();
    scratch_.Run("cp app twin && dwz " + flags + " -m shared app twin");
    ExpectWhole(flags);
    scratch_.Run("mkdir -p dir && mv shared dir");
    options_.debug_dirs = {scratch_.Path("dir")};
    ExpectWhole("in a debug folder");

    options_.debug_dirs.clear();
    const Named named = NameAll("app");
    EXPECT_THAT(named.note, HasSubstr(scratch_.Path("shared")));
    EXPECT_THAT(named.stacks, Contains("shop::Refuse() tax.cc:5"));
    EXPECT_THAT(named.stacks, Not(Contains(testing::ContainsRegex("(^|;)( |;|$)"))));
  }
}

class SplitDwarfTest : public DebugFilesTest, public testing::WithParamInterface<const char*> {};

TEST_P(SplitDwarfTest, GivesTheFramesOfAnUnsplitBuild) {
  const std::string compiler = GetParam();
  Build(compiler);
  scratch_.Run(compiler + " -O2 -gsplit-dwarf -c shop.cc tax.cc && " + compiler +
               " shop.o tax.o -o app");
  ExpectWhole(".dwo");

  // binutils' dwp knows only DWARF 4.
  scratch_.Run(std::string(compiler == "g++ -gdwarf-4" ? "dwp" : "llvm-dwp") +
               " shop.dwo tax.dwo -o app.dwp && mkdir away && mv *.dwo away");
  ExpectWhole(".dwp");

  scratch_.Run("rm app.dwp && mv away/* .");
  scratch_.Run("mv tax.dwo shop.dwo");
  const Named named = NameAll("app");
  EXPECT_THAT(named.stacks, Contains("shop::Refuse() tax.cc:5"));
  EXPECT_THAT(named.stacks, Not(Contains(HasSubstr(";"))));
  EXPECT_THAT(named.note, AllOf(HasSubstr(".dwo is missing"), HasSubstr("2 .dwo files")));
}

INSTANTIATE_TEST_SUITE_P(Compilers, SplitDwarfTest,
                         testing::Values("g++ -gdwarf-4", "g++ -gdwarf-5",
                                         "clang++ -gdwarf-4 -ffunction-sections",
                                         "clang++ -gdwarf-5 -ffunction-sections"));

TEST_F(DebugFilesTest, ReadsRustsPackedSplitDwarf) {
  // Debian 12's rustc calls it unstable.
  scratch_.Run("RUSTC_BOOTSTRAP=1 rustc -Zunstable-options -O -g -Csplit-debuginfo=packed " +
               TestPath("programs/ledger.rs") + " -o app");
  const Named named = NameAll("app");
  EXPECT_THAT(named.stacks, Contains(testing::ContainsRegex("^ledger::main ledger.rs:29;")));
  EXPECT_EQ(named.note, "");
}

TEST_F(DebugFilesTest, AddsMiniDebugInfoToTheDynamicSymbols) {
  scratch_.Run(
      "gcc -O1 -shared -fPIC library.c -o whole.so && strip whole.so -o lib.so &&"
      "objcopy --only-keep-debug whole.so mini && objcopy -S -K before mini && xz mini &&"
      "objcopy --add-section .gnu_debugdata=mini.xz lib.so");
  EXPECT_EQ(NameAt("lib.so", RangeOf("whole.so", "before").start), "before");
  EXPECT_EQ(NameAt("lib.so", RangeOf("whole.so", "exported").start), "exported");
}

TEST_F(DebugFilesTest, NeverTakesNamesFromAFileThatWasOverwritten) {
  for (const std::string overwrite : {"cat other >app", ": >app"}) {
    Build();
    scratch_.Run(kOtherBuild + std::string("other"));
    const std::vector<ElfAddress> addresses = AddressesIn("app");
    const auto namer = OpenNamer("app");
    const SourceFrames early = namer->Name(std::span(addresses).first(1)).front();
    scratch_.Run(overwrite);
    EXPECT_THAT(namer->Name(addresses), testing::Each(testing::IsEmpty()));
    EXPECT_THAT(namer->Note(), HasSubstr("overwritten"));
    EXPECT_EQ(Describe(early, true), whole_.stacks.front());
  }
}

TEST_F(DebugFilesTest, DropsADebugFileThatWasOverwritten) {
  Build();
  Strip();
  const auto namer = OpenNamer("app");
  scratch_.Run(kOtherBuild + std::string("other && cat other >app.dbg"));
  for (const SourceFrames& frames : namer->Name(AddressesIn("app"))) {
    ASSERT_THAT(Describe(frames, true), testing::MatchesRegex("app\\+0x[0-9a-f]+"));
  }
  EXPECT_THAT(namer->Note(), HasSubstr("is of another build"));
}

}  // namespace
}  // namespace unspool
