// Prints the nanoseconds that one call of a tiny function takes, from the given stack depth.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kCalls = 200000 };
volatile long sink;

__attribute__((noipa)) long timed_callee(long value) { return value + sink; }

static double cpu_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

__attribute__((noipa)) static void descend(int kibibytes) {
  volatile char room[1024] = {0};
  if (kibibytes > 0) {
    descend(kibibytes - 1);
  } else {
    const double start = cpu_nanoseconds();
    for (long i = 0; i < kCalls; ++i) sink = timed_callee(i);
    printf("%f\n", (cpu_nanoseconds() - start) / kCalls);
  }
  sink = room[0];
}

int main(int count, char** arguments) { descend(count > 1 ? atoi(arguments[1]) : 0); }
