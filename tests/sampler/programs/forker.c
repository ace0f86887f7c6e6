// A grandchild that never execs burns after its parent has gone, hopping between CPUs.
#define _GNU_SOURCE
#include <sched.h>
#include <unistd.h>

#include "burn.h"

static void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

KEEP void orphaned(void) { BURN_MS(100); }

int main(void) {
  int done[2];
  if (pipe(done) != 0) return 1;
  move_to(1);
  if (fork() == 0) {
    move_to(0);
    if (fork() != 0) _exit(0);
    move_to(1);
    orphaned();
    _exit(0);
  }
  close(done[1]);
  char nothing;
  return (int)read(done[0], &nothing, 1);
}
