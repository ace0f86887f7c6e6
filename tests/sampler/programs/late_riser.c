// Among 300 threads that never wake, one sleeps until all of them count as idle, and then works.
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

static volatile int naps;  // Counting keeps a sleep from being a tail call.

KEEP void sleep_first(void) { naps += sleep(2); }
KEEP void work_early(void) { BURN_MS(500); }
KEEP void work_late(void) { BURN_MS(501); }
KEEP void sleep_again(void) { naps += usleep(500000); }

static void* stay_idle(void* nothing) {
  pause();
  return nothing;
}

int main(void) {
  pthread_t thread;
  for (int i = 0; i < 300; ++i) {
    if (pthread_create(&thread, NULL, stay_idle, NULL) != 0) return 1;
  }
  sleep_first();
  work_early();
  work_late();
  sleep_again();
  return 0;
}
