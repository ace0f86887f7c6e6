// Uses a known amount of CPU time, so that a test's figures hold on a loaded machine too.
#pragma once

#include <time.h>

#include "../../programs/spin.h"

static inline long thread_cpu_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

#define BURN_MS(milliseconds) \
  for (const long end = thread_cpu_us() + (milliseconds)*1000L; thread_cpu_us() < end;) SPIN(100000)
