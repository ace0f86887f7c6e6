#include <pthread.h>

#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS / 100); }
KEEP void* worker(void* unused) {
  hot();
  NO_TAIL_CALL();
  return unused;
}
int main(void) {
  pthread_t threads[200];
  for (int i = 0; i < 200; ++i) pthread_create(&threads[i], 0, worker, 0);
  for (int i = 0; i < 200; ++i) pthread_join(threads[i], 0);
  return 0;
}
