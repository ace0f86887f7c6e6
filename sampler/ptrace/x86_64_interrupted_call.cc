#include "sampler/ptrace/x86_64_interrupted_call.h"

#include <linux/major.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>

#include "sampler/procfs.h"

namespace unspool {
namespace {

// Results that only the kernel and a tracer see.
constexpr long kRestartAlways = -513;         // ERESTARTNOINTR
constexpr long kRestartUnlessHandled = -514;  // ERESTARTNOHAND

void SetCallResult(pid_t tid, long result) {
  ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax), result);
}

bool IsEndlessDevice(pid_t tid, uint64_t fd) {
  const auto info = StatDescriptor(tid, static_cast<int>(fd));
  if (!info || !S_ISCHR(info->stx_mode) || info->stx_rdev_major != MEM_MAJOR) return false;
  const unsigned number = info->stx_rdev_minor;  // zero, full, random, urandom
  return number == 5 || (number >= 7 && number <= 9);
}

// The size asked for, or 0 if no fill was cut short.
uint64_t ShortenedFillBytes(pid_t tid, const user_regs_struct& registers) {
  if (registers.cs != k64BitCodeSegment) return 0;
  if (registers.orig_rax == SYS_getrandom && ReturnsShortCount(registers, registers.rsi)) {
    return registers.rsi;
  }
  const bool is_read = registers.orig_rax == SYS_read || registers.orig_rax == SYS_pread64;
  const bool is_short_read = is_read && ReturnsShortCount(registers, registers.rdx);
  return is_short_read && IsEndlessDevice(tid, registers.rdi) ? registers.rdx : 0;
}

}  // namespace

bool ReturnsShortCount(const user_regs_struct& registers, uint64_t wanted) {
  const uint64_t count = registers.rax;  // An error is a huge number here.
  return count > 0 && count < wanted && count != registers.orig_rax;
}

void UndoInterruptedWait(pid_t tid, const user_regs_struct& registers) {
  const auto call = static_cast<int64_t>(registers.orig_rax);
  // close() has let go of its descriptor even when it fails.
  const int64_t close_call = registers.cs == k64BitCodeSegment ? SYS_close : 6;
  if (call >= 0 && call != close_call && static_cast<int64_t>(registers.rax) == -EINTR) {
    SetCallResult(tid, kRestartUnlessHandled);
  }
}

bool UndoShortenedFill(pid_t tid, const user_regs_struct& registers) {
  const bool was_shortened = ShortenedFillBytes(tid, registers) > 0;
  if (was_shortened) SetCallResult(tid, kRestartAlways);
  return was_shortened;
}

void UndoFillShortenedBySignal(pid_t tid, const user_regs_struct& registers, int signal) {
  constexpr uint64_t kLargestRestartedBytes = 1 << 20;
  const uint64_t bytes = ShortenedFillBytes(tid, registers);
  if (bytes > 0 && bytes <= kLargestRestartedBytes && !CatchesSignal(tid, signal)) {
    SetCallResult(tid, kRestartAlways);
  }
}

}  // namespace unspool
