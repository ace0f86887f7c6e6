#include "unwind/runtimes/hotspot/x86_64_code.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "unwind/x86_64_instruction.h"

namespace unspool::hotspot {
namespace {

// The two encodings of `mov rbp, rsp`.
constexpr std::string_view kLoadRbp = "\x48\x8b\xec";
constexpr std::string_view kCopyToRbp = "\x48\x89\xe5";

bool StartsWithAny(std::string_view code, std::initializer_list<std::string_view> patterns) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](std::string_view pattern) { return code.starts_with(pattern); });
}

std::optional<size_t> FindPushBeforeMove(ByteSpan code, const std::string& pushes) {
  const size_t offset = std::min(AsText(code).find(pushes + std::string(kLoadRbp)),
                                 AsText(code).find(pushes + std::string(kCopyToRbp)));
  if (offset == std::string_view::npos) return std::nullopt;
  return offset + pushes.size() - 1;
}

}  // namespace

std::optional<VirtualAddress> FindRecordPush(const Vm& vm, VirtualAddress entry) {
  constexpr size_t kPrologueSize = 16;
  const std::optional<size_t> offset = FindPushBeforeMove(vm.Copy(entry, kPrologueSize), "\x55");
  return offset ? std::optional(entry + *offset) : std::nullopt;
}

std::optional<size_t> FindInterpreterRecordPush(ByteSpan code) {
  return FindPushBeforeMove(code, "\x50\x55");
}

uint32_t CountPushedBytes(ByteSpan code, uint32_t frame_size) {
  using enum Instruction::Move;
  int64_t rise = 0;
  while (const std::optional<Instruction> next = DecodeInstruction(code)) {
    if (next->flow != Instruction::Flow::kNext && next->flow != Instruction::Flow::kCall) break;
    if (next->move == kPop && next->subject == Register::kRbp) {  // The frame itself has gone too.
      rise -= int64_t{frame_size} - kFrameRecordSize;
      break;
    }
    if (next->move == kPush) rise -= kWordSize;
    if (next->move == kPop) rise += kWordSize;
    if (next->move == kSet && next->subject == Register::kRsp && next->base == Register::kRsp) {
      rise += next->offset;
    }
    code = code.subspan(next->next.value());
  }
  return static_cast<uint32_t>(std::max<int64_t>(rise, 0));
}

bool EndsWithCall(ByteSpan code) {
  const size_t size = code.size();
  return size >= 5 &&
         (code[size - 5] == 0xe8 || (code[size - 2] == 0xff && (code[size - 1] & 0xf8) == 0xd0));
}

bool IsAboutToReturn(ByteSpan code) {
  constexpr std::string_view kVzeroupper = "\xc5\xf8\x77";
  constexpr std::string_view kClearRax = "\x48\x33\xc0";
  constexpr std::string_view kDropWord = "\x48\x83\xc4\x08";
  std::string_view rest = AsText(code);
  if (rest.starts_with(kDropWord)) rest.remove_prefix(kDropWord.size());
  while (StartsWithAny(rest, {kVzeroupper, kClearRax})) rest.remove_prefix(kClearRax.size());
  return rest.starts_with('\xc3');
}

bool HasOnlyRecord(ByteSpan code, bool is_in_prologue) {
  constexpr std::string_view kPopRbp = "\x5d";
  constexpr std::string_view kLowerRspByByte = "\x48\x83\xec";
  constexpr std::string_view kLowerRspByWord = "\x48\x81\xec";
  if (!is_in_prologue) return AsText(code).starts_with(kPopRbp);
  if (!StartsWithAny(AsText(code), {kLoadRbp, kCopyToRbp})) {
    return StartsWithAny(AsText(code), {kLowerRspByByte, kLowerRspByWord});
  }
  // Where C2 has made the whole frame first, it goes on to raise rbp to the record.
  constexpr std::string_view kRaiseRbpByByte = "\x48\x83\xc5";
  constexpr std::string_view kRaiseRbpByWord = "\x48\x81\xc5";
  return !StartsWithAny(AsText(code).substr(kLoadRbp.size()), {kRaiseRbpByByte, kRaiseRbpByWord});
}

bool IsAboutToStoreRbp(ByteSpan code) {
  // With no offset, with a short one and with a long one.
  return StartsWithAny(AsText(code), {"\x48\x89\x2c\x24", "\x48\x89\x6c\x24", "\x48\x89\xac\x24"});
}

}  // namespace unspool::hotspot
