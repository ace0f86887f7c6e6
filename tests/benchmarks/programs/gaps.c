// gaps STACK_BYTES SECONDS: reads the clock in a loop under that much live stack, and prints the
// median interruption in microseconds. At a high rate, that is what one sample costs the thread.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kMostGaps = 1 << 20, kLeastGapNs = 700, kStartupStackBytes = 700 };
static long gaps[kMostGaps];

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void* a, const void* b) {
  return (*(const long*)a > *(const long*)b) - (*(const long*)a < *(const long*)b);
}

int main(int count, char** words) {
  if (count != 3) return 2;
  char live[atol(words[1]) - kStartupStackBytes];
  memset(live, 1, sizeof live);
  __asm__ volatile("" : : "r"(live) : "memory");
  size_t found = 0;
  const long end = now() + (long)(atof(words[2]) * 1e9);
  for (long last = now(), time = last; time < end && found < kMostGaps; last = time) {
    time = now();
    if (time - last > kLeastGapNs) gaps[found++] = time - last;
  }
  qsort(gaps, found, sizeof *gaps, compare);
  printf("%.2f\n", (double)gaps[found / 2] / 1e3);
  return 0;
}
