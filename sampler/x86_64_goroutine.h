// Finds the stacks of a thread that runs Go. Both BPF C and C++: the includer first defines
// read_user_word(), which gives 0 for memory that cannot be read, and USER_MEMORY, its first
// parameter's type.
//
// Nothing tells us that a process is Go. Its structures must point at each other as Go's do.
#pragma once

#include <linux/types.h>

struct go_stacks {
  __u64 top;  // Of the stack that the thread is on; 0 for its system stack.
  // The goroutine that it left for its system or signal stack; both 0 if none.
  __u64 suspended_sp;
  __u64 suspended_top;
};

// Offsets in runtime.g and runtime.m, which have held since Go 1.17.
enum { GO_G_STACK_LOW = 0, GO_G_STACK_HIGH = 8, GO_G_M = 48, GO_G_SCHED_SP = 56, GO_M_G0 = 0 };
// m.curg has moved within this range.
enum { GO_M_CURG_FIRST = 176, GO_M_CURG_LAST = 208 };

// A failed read is slow, so most rubbish is turned away before it is followed.
static inline int is_user_pointer(__u64 value) {
  return value >= 0x10000 && value < (1ull << 47) && value % 8 == 0;
}

static inline int find_go_stacks(USER_MEMORY memory, __u64 fs_base, __u64 sp,
                                 struct go_stacks* stacks) {
  if (!is_user_pointer(fs_base)) return 0;
  const __u64 g = read_user_word(memory, fs_base - 8);
  if (!is_user_pointer(g)) return 0;
  const __u64 m = read_user_word(memory, g + GO_G_M);
  if (!is_user_pointer(m)) return 0;
  const __u64 g0 = read_user_word(memory, m + GO_M_G0);
  if (!is_user_pointer(g0) || read_user_word(memory, g0 + GO_G_M) != m) return 0;

  __u64 current = 0;
  for (int offset = GO_M_CURG_FIRST; offset <= GO_M_CURG_LAST && !current; offset += 8) {
    const __u64 candidate = read_user_word(memory, m + offset);
    if (is_user_pointer(candidate) && read_user_word(memory, candidate + GO_G_M) == m) {
      current = candidate;
    }
  }
  // The thread pointer and the stack pointer do not switch together, and a vDSO call moves to the
  // system stack without telling.
  const __u64 owners[] = {g, g0, current};
  __u64 owner = 0;
  for (int i = 0; i < 3 && !owner; ++i) {
    if (owners[i] && sp >= read_user_word(memory, owners[i] + GO_G_STACK_LOW) &&
        sp <= read_user_word(memory, owners[i] + GO_G_STACK_HIGH)) {
      owner = owners[i];
    }
  }
  if (!owner) return 0;
  // The system stack's recorded top is only near its true one, which C code may lie above.
  stacks->top = owner == g0 ? 0 : read_user_word(memory, owner + GO_G_STACK_HIGH);
  stacks->suspended_sp = stacks->suspended_top = 0;
  if (current && owner != current) {
    const __u64 low = read_user_word(memory, current + GO_G_STACK_LOW);
    const __u64 saved_sp = read_user_word(memory, current + GO_G_SCHED_SP);
    stacks->suspended_top = read_user_word(memory, current + GO_G_STACK_HIGH);
    // The frame pointer that was current is saved just below.
    stacks->suspended_sp = saved_sp >= low + 16 ? saved_sp - 16 : low;
  }
  return 1;
}
