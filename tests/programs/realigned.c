/* An over-aligned local beside alloca: gcc describes this frame with DWARF expressions. */
#include <alloca.h>

#include "spin.h"
KEEP void hot(volatile char* a, volatile char* b) {
  a[0] = b[0] = 1;
  SPIN(ROUNDS);
}
KEEP void realigned(int size) {
  volatile char block[64] __attribute__((aligned(64)));
  hot(block, alloca(size));
  NO_TAIL_CALL();
}
int main(int argc, char** argv) {
  (void)argv;
  realigned(argc * 100);
  return 0;
}
