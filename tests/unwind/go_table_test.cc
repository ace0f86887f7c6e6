#include "base/elf/go_table.h"

#include <gtest/gtest.h>

#include <sstream>

#include "tests/support/scratch.h"

namespace unspool {
namespace {

// The runtime shortens type arguments.
std::string_view UpToBracket(std::string_view name) { return name.substr(0, name.find('[')); }

ElfAddress FindFunction(const ElfFile& elf, const GoTable& table, std::string_view name) {
  for (const ElfSegment& segment : elf.segments()) {
    for (ElfAddress address = segment.range.start; address < segment.range.end;
         address = address + 16) {
      const std::optional<GoFunction> function = table.FunctionAt(address);
      if (function && function->name == name) return function->range.start;
    }
  }
  return {};
}

class GoBuild : public testing::TestWithParam<std::string> {};

TEST_P(GoBuild, HasTheFunctionsAndLinesThatItsRuntimeReports) {
  const Scratch scratch;
  scratch.Run("cp " + TestPath("unwind/programs/positions.go") + " . && " + GetParam());
  const std::shared_ptr<const ElfFile> elf = ElfFile::Open(scratch.Path("positions")).value();
  const std::optional<GoTable> table = GoTable::Find(*elf);
  ASSERT_TRUE(table);
  const ElfAddress origin = FindFunction(*elf, *table, "main.outer");
  std::istringstream report(scratch.Run("./positions 2>&1"));

  int64_t offset = 0;
  report >> offset;
  std::string stack;
  for (const GoSourceFrame& frame : table->FramesAt(origin + offset)) {
    stack.append(frame.function).append(":" + std::to_string(frame.line) + " ");
  }
  EXPECT_EQ(stack, "main.inner:14 main.middle:15 main.outer:18 ");

  int compared = 0;
  int line = 0;
  for (std::string file, name;
       getline(report >> offset >> line >> std::ws, file, '\t') && getline(report, name);
       ++compared) {
    const std::vector<GoSourceFrame> frames = table->FramesAt(origin + offset);
    ASSERT_FALSE(frames.empty()) << name;
    ASSERT_EQ(UpToBracket(frames[0].function), UpToBracket(name));
    ASSERT_EQ(frames[0].file, file);
    ASSERT_EQ(frames[0].line, line) << name;
  }
  EXPECT_GT(compared, 3000);
}

INSTANTIATE_TEST_SUITE_P(
    , GoBuild,
    testing::Values(
        "go build -ldflags='-s -w' positions.go",
        "go build -ldflags='-s -w' positions.go && llvm-objcopy --strip-sections positions",
        "go build -ldflags='-s -w -linkmode=external' positions.go",
        "go build -buildmode=pie -ldflags='-s -w' positions.go",
        "go build -buildmode=pie -ldflags='-s -w -linkmode=external "
        "-extldflags=-fuse-ld=lld' positions.go"));

TEST(GoTable, IsNotFoundInOtherPrograms) {
  EXPECT_FALSE(GoTable::Find(*ElfFile::Open("/bin/sh").value()));
}

}  // namespace
}  // namespace unspool
