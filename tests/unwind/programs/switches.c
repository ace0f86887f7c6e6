/* The C side of switches.go. */
#include <pthread.h>

#include "marks.h"

void spinInGo(void);

KEEP void spin_in_c(void) {
  for (int i = 0; i < 500000; ++i) USE(i);
}

KEEP void call_back(void) {
  spinInGo();
  USE(0);
}

static void* run_thread(void* unused) {
  for (int i = 0; i < 20; ++i) call_back();
  return unused;
}

void call_back_from_new_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, run_thread, 0);
  pthread_join(thread, 0);
}
