/* Shared by the C and C++ cases: a leaf that burns CPU, and a way to keep a frame on the stack. */
#pragma once

#define KEEP __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")
#define SPIN(rounds)                                  \
  do {                                                \
    unsigned long state = 1;                          \
    for (long round = 0; round < (rounds); ++round) { \
      state = state * 6364136223846793005ul + 1;      \
      __asm__ volatile("" : "+r"(state));             \
    }                                                 \
  } while (0)
#define ROUNDS 200000000L
