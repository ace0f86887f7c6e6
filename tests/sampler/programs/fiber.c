// Burns under 180 KB of frames, on a stack whose top nothing marks.
#include <stdlib.h>
#include <ucontext.h>

#include "burn.h"

KEEP void hot(void) { BURN_MS(500); }

KEEP void descend(int depth) {
  char room[6000];
  __asm__ volatile("" : : "r"(room) : "memory");
  depth > 0 ? descend(depth - 1) : hot();
  NO_TAIL_CALL();
}

KEEP void in_fiber(void) {
  descend(30);
  NO_TAIL_CALL();
}

int main(void) {
  static ucontext_t home, fiber;
  getcontext(&fiber);
  // In the middle of its mapping, as one of a pool is.
  fiber.uc_stack = (stack_t){.ss_sp = malloc(16 << 20), .ss_size = 1 << 20};
  fiber.uc_link = &home;
  makecontext(&fiber, in_fiber, 0);
  return swapcontext(&home, &fiber);
}
