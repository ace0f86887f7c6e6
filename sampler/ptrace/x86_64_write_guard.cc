#include "sampler/ptrace/x86_64_write_guard.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/strings/match.h"
#include "base/file.h"
#include "sampler/procfs.h"
#include "sampler/ptrace/x86_64_interrupted_call.h"

namespace unspool {
namespace {

constexpr std::chrono::seconds kWatchTime(2);

bool IsLargeWrite(const user_regs_struct& registers) {
  const bool is_waiting_send =
      registers.orig_rax == SYS_sendto && (registers.r10 & MSG_DONTWAIT) == 0;
  return registers.cs == k64BitCodeSegment && registers.rdx > PIPE_BUF &&
         (registers.orig_rax == SYS_write || is_waiting_send);
}

// A pipe, socket or terminal that takes all it is given, unless a signal comes.
bool IsBlockingStream(pid_t tid, uint64_t fd) {
  const int number = static_cast<int>(fd);
  const auto info = StatDescriptor(tid, number);
  if (!info || S_ISREG(info->stx_mode) || S_ISBLK(info->stx_mode)) return false;
  const std::string text =
      ReadFile(ProcessPath(tid, "fdinfo/" + std::to_string(number))).value_or("");
  const size_t flags = text.find("flags:");
  return flags != std::string::npos &&
         (std::strtol(&text[flags + sizeof "flags:"], nullptr, 8) & O_NONBLOCK) == 0;
}

// A pipe raises it after any count, but a socket only in a call that has sent nothing.
bool AwaitsSocketsSigpipe(pid_t tid, uint64_t fd) {
  return !SocketProtocol(tid, static_cast<int>(fd)).empty() &&
         IsInSignalSet(tid, "SigPnd", SIGPIPE) && !IsInSignalSet(tid, "SigBlk", SIGPIPE);
}

// TCP keeps the error of a lost connection for the call after a short one, and tells it only once.
// If our second call hid it, the program's next would raise SIGPIPE in its place.
bool HasTakenLastingError(pid_t tid, uint64_t fd, int64_t result) {
  const bool is_loss = result == -ECONNRESET || result == -ECONNABORTED || result == -ETIMEDOUT ||
                       result == -EHOSTUNREACH || result == -ENETUNREACH;
  return is_loss && absl::StrContains(SocketProtocol(tid, static_cast<int>(fd)), "TCP");
}

}  // namespace

void WriteGuard::FinishIfShortened(pid_t tid, const user_regs_struct& registers) {
  if (has_given_up_) return LeaveShort(tid);
  if (has_ended_by_itself_ && wants_call_stops()) return;  // Any later call would have been seen.
  const uint64_t written = registers.rax;
  if (shortened_ || !IsLargeWrite(registers) || !ReturnsShortCount(registers, registers.rdx) ||
      !IsBlockingStream(tid, registers.rdi)) {
    return;
  }
  constexpr uint64_t kCallInstructionBytes = 2;
  user_regs_struct rest = registers;
  rest.rip -= kCallInstructionBytes;
  rest.rax = registers.orig_rax;
  rest.rsi += written;
  rest.rdx -= written;
  if (ptrace(PTRACE_SETREGS, tid, 0, &rest) == 0) shortened_ = registers;
  watched_until_ = Clock::now() + kWatchTime;
}

bool WriteGuard::OnCallStop(pid_t tid, bool was_asked_to_stop) {
  has_ended_by_itself_ = has_raised_sigpipe_ = false;
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0) return false;
  const auto result = static_cast<int64_t>(registers.rax);
  if (!std::exchange(is_in_write_, false)) {
    const bool is_entry = result == -ENOSYS;
    is_in_write_ = is_entry && (shortened_ ||
                                (IsLargeWrite(registers) && IsBlockingStream(tid, registers.rdi)));
    return false;
  }
  watched_until_ = Clock::now() + kWatchTime;
  has_ended_by_itself_ = !was_asked_to_stop;
  if (shortened_) {
    has_raised_sigpipe_ = result == -EPIPE && AwaitsSocketsSigpipe(tid, registers.rdi);
    registers = *std::exchange(shortened_, std::nullopt);
    if (result > 0) registers.rax += result;
    if (HasTakenLastingError(tid, registers.rdi, result)) registers.rax = result;
    ptrace(PTRACE_SETREGS, tid, 0, &registers);
  }
  return true;
}

bool WriteGuard::TakesBack(int signal) {
  return signal == SIGPIPE && std::exchange(has_raised_sigpipe_, false);
}

void WriteGuard::LeaveShort(pid_t tid) {
  if (shortened_) ptrace(PTRACE_SETREGS, tid, 0, &*shortened_);
  shortened_.reset();
  is_in_write_ = false;
}

}  // namespace unspool
