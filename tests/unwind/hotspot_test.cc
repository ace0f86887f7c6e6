#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/hotspot_image.h"
#include "unwind/runtimes/hotspot/x86_64_code.h"
#include "unwind/runtimes/hotspot/x86_64_step.h"

namespace unspool::hotspot {
namespace {

using namespace std::literals;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

uint32_t Unpacked(std::string_view bytes, bool avoids_zero) {
  ByteReader reader(AsBytes(bytes));
  const uint32_t value = ReadCompressed(reader, avoids_zero);
  EXPECT_TRUE(reader.ok() && reader.at_end());
  return value;
}

TEST(HotSpotEncodings, ReadsIntegersWithAndWithoutZeroBytes) {
  EXPECT_EQ(Unpacked("\xbf", false), 191);
  EXPECT_EQ(Unpacked("\xc0\x00"sv, false), 192);
  EXPECT_EQ(Unpacked("\xc1\x02", false), 193 + 2 * 64);
  EXPECT_EQ(Unpacked("\x01", true), 0);
  EXPECT_EQ(Unpacked("\xc0\x01", true), 191);
  EXPECT_EQ(Unpacked("\xff\xfc\xfc\xfc\xfc", false), UINT32_MAX);
}

TEST(HotSpotEncodings, ALineCanFallAsWellAsRise) {
  // Line 40 at index 0, line 42 at 3, and line 39 at 10.
  const LineTable lines(AsBytes("\xff\x00\x50\x1a\xff\x0e\x05\x00"sv), false);
  EXPECT_EQ(lines.LineAt(kEntryIndex), 40);
  EXPECT_EQ(lines.LineAt(2), 40);
  EXPECT_EQ(lines.LineAt(3), 42);
  EXPECT_EQ(lines.LineAt(99), 39);
  EXPECT_EQ(LineTable(AsBytes("\x1a\x1a"), false).LineAt(3), 0);
}

TEST(HotSpotEncodings, NamesBecomeUtf8OrNothing) {
  EXPECT_EQ(DecodeName("gr\xc3\xb6\xed\xa0\xb5\xed\xb2\xb3"), "grö𝒳");
  for (const std::string_view bad : {"\xed\xa0\xb5", "\xed\xb2\xb3", "\xc3", "\x80", "a\nb"}) {
    EXPECT_EQ(DecodeName(bad), std::nullopt);
  }
  EXPECT_EQ(JavaClassName("a/B$$Lambda+0x00007f2c"), "a.B$$Lambda");
}

TEST(HotSpotCode, CopyingRspToRbpMayComeBeforeOrAfterTheFrameIsMade) {
  EXPECT_TRUE(HasOnlyRecord(AsBytes("\x48\x8b\xec\x48\x83\xec\x30"), true));
  EXPECT_FALSE(HasOnlyRecord(AsBytes("\x48\x8b\xec\x48\x83\xc5\x10"), true));
}

TEST(HotSpotCode, CountsWhatIsPushedOnAFrame) {
  EXPECT_EQ(CountPushedBytes(AsBytes("\x5e\x5e\x74\x10\x5e"), 48), 16);     // pop; pop; je
  EXPECT_EQ(CountPushedBytes(AsBytes("\x56\x5e\x74\x10"), 48), 0);          // push; pop; je
  EXPECT_EQ(CountPushedBytes(AsBytes("\x48\x83\xc4\x20\x5d\xc3"), 48), 0);  // An epilogue.
}

TEST(HotSpotCode, FollowsTheReturnAddressThroughAnAdapter) {
  using enum Handover::Stage;
  const auto at_each = [](std::initializer_list<std::string_view> instructions) {
    std::string code;
    for (const std::string_view instruction : instructions) code += instruction;
    std::vector<Handover::Stage> found;
    size_t offset = 0;
    for (const std::string_view instruction : instructions) {
      found.push_back(FindHandover(AsBytes(code).subspan(offset)).stage);
      offset += instruction.size();
    }
    return found;
  };
  constexpr std::string_view kPopRax = "\x58", kPushRax = "\x50", kStoreRax = "\x48\x89\x04\x24",
                             kLowerRsp = "\x48\x83\xec\x50", kJump = "\xff\xe1",
                             kLoadArgument = "\x48\x8b\x44\x24\x58";
  // JDK 17, with `mov r13, rsp`, and JDK 21, with `lea r13, [rsp + 8]`.
  EXPECT_THAT(at_each({kPopRax, "\x4c\x8b\xec", kLowerRsp, kStoreRax, kLoadArgument, kJump}),
              ElementsAre(kUntouched, kPopped, kInTransit, kInTransit, kPushedBack, kPushedBack));
  EXPECT_THAT(at_each({"\x4c\x8d\x6c\x24\x08", kPopRax, kLowerRsp, kPushRax, kJump}),
              ElementsAre(kUntouched, kUntouched, kInTransit, kInTransit, kPushedBack));
  // Around the call that patches the caller, and on the interpreter's way to a stack overflow.
  constexpr std::string_view kAlignRsp = "\x48\x83\xe4\xf0", kRestoreRsp = "\x49\x8b\xe5";
  EXPECT_THAT(at_each({kAlignRsp, kLowerRsp, kRestoreRsp, kPopRax}),
              ElementsAre(kRealigned, kRealigned, kRealigned, kUntouched));
  EXPECT_THAT(at_each({kPopRax, kRestoreRsp, kPushRax}),
              ElementsAre(kUntouched, kInTransit, kInTransit));
  // More arguments than there are bytes for, and `jmp r11` into compiled code.
  EXPECT_EQ(FindHandover(AsBytes(kLoadArgument)).stage, kOutOfSight);
  EXPECT_EQ(FindHandover(AsBytes("\x41\xff\xe3")).stage, kUnknown);
  // `je` over a slow path, and `jg` back into a loop.
  EXPECT_EQ(FindHandover(AsBytes("\x74\x01\x50\x58")).stage, kUntouched);
  EXPECT_EQ(FindHandover(AsBytes("\x7f\xf7\x50")).stage, kInTransit);
  // A barrier restores what it saved: add rsp, 0x20; popf.
  EXPECT_EQ(FindHandover(AsBytes("\x48\x83\xc4\x20\x9d\x58")).pushed_bytes, 40);
}

class HotSpotWalk : public testing::Test {
 protected:
  static constexpr uint64_t kCall = 4352 + 16;

  HotSpotWalk() {
    image_.PutMethod(256, "a/Old", "outer");
    image_.PutMethod(512, "a/Old", "inner");
    image_.PutCompiled(256, 512, 1);
    code_.emplace(GeneratedCode{*CodeCache::Read(image_.At(Clock::now())), FrameNames(image_)});
  }

  void Replace() {
    image_.Put(Image::kUnloadCount, {1});
    image_.PutMethod(256, "a/New", "outer");
    image_.PutMethod(512, "a/New", "inner");
    image_.PutCompiled(256, 512, 2);
  }

  // The frames of one step from the call, whose caller is that call again.
  std::vector<std::string> StepAt(Time time) {
    const std::array<uint64_t, 4> stack = {0, 0, 0, kCall};
    const StackPiece piece{VirtualAddress(1 << 20),
                           {reinterpret_cast<const uint8_t*>(stack.data()), sizeof stack}};
    Cursor cursor({.stack = {&piece, 1}});
    cursor.ReturnTo(VirtualAddress(kCall), piece.start);
    std::vector<UnwoundFrame> frames;
    StepOverJavaFrame(image_.At(time), *code_, {}, cursor, frames);
    std::vector<std::string> names;
    names.reserve(frames.size());
    for (const UnwoundFrame& frame : frames)
      names.push_back(image_.names[frame.runtime_frame.value()]);
    return names;
  }

  Image image_;
  std::optional<GeneratedCode> code_;
};

TEST_F(HotSpotWalk, ReplacedCodeGetsItsOwnNames) {
  EXPECT_THAT(StepAt(Clock::now()), ElementsAre("a.Old.inner", "a.Old.outer"));
  Replace();
  StepAt(Clock::now());  // This one could have been in either.
  EXPECT_THAT(StepAt(Clock::now()), ElementsAre("a.New.inner", "a.New.outer"));
}

TEST_F(HotSpotWalk, ASampleFromBeforeAnUnloadingIsNotNamedAfterNewCode) {
  const Time sampled = Clock::now();
  Replace();
  EXPECT_THAT(StepAt(sampled), ElementsAre("[unknown Java]"));
}

TEST_F(HotSpotWalk, AMethodThatWasMetHalfBuiltIsReadAgain) {
  image_.Put(Image::kPcDescs, {0, 0});
  EXPECT_THAT(StepAt(Clock::now()), Not(Contains("a.Old.inner")));
  image_.PutCompiled(256, 512, 1);
  EXPECT_THAT(StepAt(Clock::now()), ElementsAre("a.Old.inner", "a.Old.outer"));
}

TEST_F(HotSpotWalk, WhatWasReadServesOnceTheJvmIsGone) {
  StepAt(Clock::now());
  image_.bytes.clear();
  EXPECT_THAT(StepAt(Clock::now() + 1h), ElementsAre("a.Old.inner", "a.Old.outer"));
}

TEST_F(HotSpotWalk, AMethodThatFailsValidationIsUnknown) {
  image_.PutMethod(512, "a/Old", "not/a/name");
  EXPECT_THAT(StepAt(Clock::now()), ElementsAre("[unknown Java]", "a.Old.outer"));
}

TEST_F(HotSpotWalk, AnInterpretedFrameMustPointIntoItsMethod) {
  const auto name_at = [&](uint64_t bytecode) {
    const Vm vm = image_.At(Clock::now());
    const RuntimeFrameId id = code_->names.OfInterpreted(vm, VirtualAddress(256), bytecode, {});
    return image_.names[id.value()];
  };
  EXPECT_EQ(name_at(256 + 48), "a.Old.outer");
  EXPECT_EQ(name_at(512 + 48), "[unknown Java]");
}

}  // namespace
}  // namespace unspool::hotspot
