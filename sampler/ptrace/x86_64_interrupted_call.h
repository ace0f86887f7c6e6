// A tracer's stop wakes a thread as a signal would. The kernel restarts most system calls after
// it, but a few fail with EINTR or return early. These put that right, with one register write
// that is complete in itself. If we die between the stop and that write, the call stays
// interrupted, as it would by SIGSTOP and SIGCONT.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>

namespace unspool {

constexpr uint64_t k64BitCodeSegment = 0x33;

// Whether the call is returning a count below `wanted`. A thread can stop twice on its way out of
// one call. By the second stop the kernel may have put the call's number in rax to restart it, or 0
// to enter a signal handler, and rewinding it then would land in the middle of an instruction.
bool ReturnsShortCount(const user_regs_struct& registers, uint64_t wanted);

// Restarts a call that is about to fail with EINTR, unless a signal handler runs first.
void UndoInterruptedWait(pid_t tid, const user_regs_struct& registers);

// Restarts a read of /dev/zero or of random bytes that was cut short, and returns whether there was
// one. The caller must then leave the thread alone until the call returns.
bool UndoShortenedFill(pid_t tid, const user_regs_struct& registers);

// The same where a signal cut it short, which without a tracer only one with a handler does. A
// large read is left short, as it starts over and frequent signals would never let it finish.
void UndoFillShortenedBySignal(pid_t tid, const user_regs_struct& registers, int signal);

}  // namespace unspool
