/* Time goes to the vDSO, PLT stubs and glibc's assembly routines. */
#include <string.h>
#include <time.h>

#include "spin.h"
KEEP void hot(const char* text) {
  struct timespec now;
  for (long i = 0; i < 24000000; ++i) {
    clock_gettime(CLOCK_MONOTONIC, &now);
    volatile size_t length = strlen(text);
    (void)length;
  }
}
int main(int argc, char** argv) {
  (void)argc;
  hot(argv[0]);
  return 0;
}
