// The first thread exits, and a worker burns for the given milliseconds.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static pthread_t leader;

KEEP void hot(long milliseconds) { BURN_MS(milliseconds); }

static void* worker(void* milliseconds) {
  pthread_join(leader, NULL);
  puts("ready");
  fflush(stdout);
  hot(atol(milliseconds));
  return NULL;
}

int main(int count, char** words) {
  pthread_t thread;
  leader = pthread_self();
  pthread_create(&thread, NULL, worker, words[count - 1]);
  pthread_exit(NULL);
}
