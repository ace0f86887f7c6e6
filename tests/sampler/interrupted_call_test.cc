#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "sampler/ptrace/x86_64_interrupted_call.h"
#include "sampler/ptrace/x86_64_write_guard.h"

namespace unspool {
namespace {

// Nobody traces us, so these only show what would be done to a thread with such registers.
user_regs_struct LeavingCall(uint64_t call, uint64_t rax) {
  user_regs_struct registers{};
  registers.cs = 0x33;
  registers.orig_rax = call;
  registers.rax = rax;
  registers.rsi = registers.rdx = 200'000;
  return registers;
}

TEST(InterruptedCall, AFillIsNotRewoundAtASecondStop) {
  EXPECT_TRUE(UndoShortenedFill(gettid(), LeavingCall(SYS_getrandom, 4096)));
  EXPECT_FALSE(UndoShortenedFill(gettid(), LeavingCall(SYS_getrandom, SYS_getrandom)));
  EXPECT_FALSE(UndoShortenedFill(gettid(), LeavingCall(SYS_getrandom, 0)));
}

TEST(InterruptedCall, AWriteIsNotRewoundAtASecondStop) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const UniqueFd reading(ends[0]), writing(ends[1]);
  const auto is_taken_for_short = [&](uint64_t call, uint64_t rax) {
    user_regs_struct registers = LeavingCall(call, rax);
    registers.rdi = writing.get();
    WriteGuard guard;
    guard.FinishIfShortened(gettid(), registers);
    return guard.wants_call_stops();
  };
  for (const uint64_t call : {SYS_write, SYS_sendto}) {
    EXPECT_TRUE(is_taken_for_short(call, 4096));
    EXPECT_FALSE(is_taken_for_short(call, call));
  }
}

}  // namespace
}  // namespace unspool
