#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS); }
KEEP void middle(void) {
  hot();
  NO_TAIL_CALL();
}
KEEP void outer(void) {
  middle();
  NO_TAIL_CALL();
}
int main(void) {
  outer();
  return 0;
}
