/* Lives for about three milliseconds. */
#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS / 100); }
KEEP void outer(void) {
  hot();
  NO_TAIL_CALL();
}
int main(void) {
  outer();
  return 0;
}
