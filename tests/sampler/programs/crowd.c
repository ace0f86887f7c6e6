// crowd THREADS MILLISECONDS: the threads wait for a line of input, and then each burns. Until the
// line comes, short-lived threads are born all the time. The first 20 stay, and burn for longer.
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

enum { kLateThreads = 20 };
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static long milliseconds;

KEEP void early(void) { BURN_MS(milliseconds); }
KEEP void late(void) { BURN_MS(25 * milliseconds); }

static void* await_gate(void* work) {
  pthread_rwlock_rdlock(&gate);
  pthread_rwlock_unlock(&gate);
  ((void (*)(void))work)();
  return NULL;
}

static void* pass_by(void* nothing) { return nothing; }

static pthread_t start(void* (*routine)(void*), void* argument) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_t thread;
  if (pthread_create(&thread, &small, routine, argument) != 0) exit(1);
  return thread;
}

int main(int count, char** words) {
  const int early_count = atoi(words[count - 2]);
  milliseconds = atol(words[count - 1]);
  pthread_t* threads = calloc(early_count + kLateThreads, sizeof *threads);
  pthread_rwlock_wrlock(&gate);
  for (int i = 0; i < early_count; ++i) threads[i] = start(await_gate, early);
  puts("ready");
  fflush(stdout);
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  for (int born = 0; born < kLateThreads || poll(&input, 1, 1) == 0;) {
    pthread_join(start(pass_by, NULL), NULL);
    if (born < kLateThreads) threads[early_count + born++] = start(await_gate, late);
    usleep(2000);
  }
  pthread_rwlock_unlock(&gate);
  for (int i = 0; i < early_count + kLateThreads; ++i) pthread_join(threads[i], NULL);
  free(threads);
  return 0;
}
