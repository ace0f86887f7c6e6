#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "unwind/runtimes/python/capture.h"
#include "unwind/runtimes/python/code_book.h"
#include "unwind/runtimes/python/interleave.h"
#include "unwind/runtimes/python/source_scopes.h"

namespace unspool {
namespace {

using testing::ElementsAre;

std::vector<uint32_t> PythonLinesAt(int minor, std::vector<uint8_t> table,
                                    const std::vector<int32_t>& offsets, bool is_whole = true) {
  const PythonLineTable lines(minor, 10, table, is_whole);
  std::vector<uint32_t> found;
  found.reserve(offsets.size());
  for (const int32_t offset : offsets) found.push_back(lines.LineAt(offset));
  return found;
}

TEST(PythonLineTable, ReadsSteps) {
  EXPECT_THAT(PythonLinesAt(9, {0, 1, 4, 127, 0, 3, 2, 0xfe}, {-1, 0, 2, 4, 6, 900}),
              ElementsAre(10, 11, 11, 141, 139, 139));
  EXPECT_THAT(PythonLinesAt(9, {0, 1, 4, 1}, {2, 4}, false), ElementsAre(11, 0));
}

TEST(PythonLineTable, ReadsRanges) {
  EXPECT_THAT(PythonLinesAt(10, {4, 1, 2, 0x80, 2, 2}, {0, 4, 6, 8}), ElementsAre(11, 0, 13, 0));
}

TEST(PythonLineTable, ReadsLocations) {
  // Two instructions a line down, one with no location, one 100 lines down, and one 3 lines up.
  EXPECT_THAT(
      PythonLinesAt(12, {0xd9, 4, 9, 0xf8, 0xe8, 0x48, 3, 0xf0, 7, 0, 1, 2}, {0, 2, 4, 6, 8, 10}),
      ElementsAre(11, 11, 0, 111, 108, 0));
}

TEST(PythonSourceOutline, QualifiesOnlyWhatIsThere) {
  const SourceOutline outline(
      "\xef\xbb\xbf"
      "class Job:\r\n"
      "    text = '''\r\n"
      "def decoy():\r\n"
      "'''\r\n"
      "    @cached(\r\n"
      "1)\r\n"
      "    async def run(self):\r\n"
      "# A comment ends no block.\r\n"
      "        def step(): pass\r\n"
      "        return [x for x in self]\r\n"
      "def after(): pass\r\n");
  EXPECT_EQ(outline.Prefix("run", 5), "Job.");
  EXPECT_EQ(outline.Prefix("step", 9), "Job.run.<locals>.");
  EXPECT_EQ(outline.Prefix("<listcomp>", 10), "Job.run.<locals>.");
  EXPECT_EQ(outline.Prefix("after", 11), "");
  EXPECT_EQ(outline.Prefix("edited_since", 9), "");
}

TEST(PythonCodeBook, DecodesWideTextAndAPathThatIsNotUnicode) {
  const std::u32string name = U"f\U00020000";
  const char16_t file[] = {u'/', 0xe9, 0xdcff};
  PythonCodeCopy copy{.minor = 12, .first_line = 3};
  copy.parts[PYTHON_PART_NAME] = {{reinterpret_cast<const uint8_t*>(name.data()), 8}, 4};
  copy.parts[PYTHON_PART_FILE] = {{reinterpret_cast<const uint8_t*>(file), sizeof file}, 2};
  PythonCodeBook book;
  book.Add(7, copy);
  const python_entry walked[] = {{7, 0, PYTHON_FRAME}, {9, 0, PYTHON_FRAME}};
  const std::vector<uint8_t> capture = book.Capture(walked);
  std::vector<CapturedPythonEntry> entries;
  ParsePythonCapture(capture, entries);
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0].name, "f\xf0\xa0\x80\x80");
  EXPECT_EQ(entries[0].file, "/\xc3\xa9\xff");
  EXPECT_EQ(entries[1].value, 0);  // It was never described.
}

// `native` has a letter a frame, 0x100 bytes apart from 0x1000: E for an eval loop, g for glue.
// Each call runs one frame, shown by its number.
std::string InterleavePython(std::string_view native, const std::vector<uint64_t>& anchors) {
  using enum InterpreterCode::Role;
  std::vector<UnwoundFrame> frames;
  std::vector<InterpreterCode::Role> roles;
  for (const char letter : native) {
    frames.push_back({VirtualAddress(letter), VirtualAddress(0x1000 + 0x100 * frames.size())});
    roles.push_back(letter == 'E' ? kEvalLoop : letter == 'g' ? kGlue : kOther);
  }
  const RuntimeFrameId ids[] = {RuntimeFrameId('1'), RuntimeFrameId('2'), RuntimeFrameId('3')};
  std::vector<EvalCall> calls;
  calls.reserve(anchors.size());
  for (const uint64_t anchor : anchors) {
    calls.push_back({{&ids[calls.size()], 1}, VirtualAddress(anchor)});
  }
  PythonInterleaver interleaver;
  std::string merged;
  for (const UnwoundFrame& frame : interleaver.Merge({frames, roles, true}, calls, {})) {
    merged += static_cast<char>(frame.runtime_frame.valid() ? frame.runtime_frame.value()
                                                            : frame.address.value());
  }
  return merged;
}

TEST(PythonInterleaver, PlacesCallsByAnchorOrByCount) {
  EXPECT_EQ(InterleavePython("agEbgEm", {0x1280, 0x1580}), "a1b2m");
  EXPECT_EQ(InterleavePython("agEbgEm", {0, 0}), "a1b2m");
}

TEST(PythonInterleaver, SkipsAnEvalLoopThatHasNoFrameYet) {
  EXPECT_EQ(InterleavePython("EbEm", {0x1280}), "b1m");
  EXPECT_EQ(InterleavePython("EbEm", {0}), "b1m");
}

}  // namespace
}  // namespace unspool
