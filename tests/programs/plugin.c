#include "spin.h"
KEEP void NAME(void) { SPIN(ROUNDS / 40); }
void run(void) {
  NAME();
  NO_TAIL_CALL();
}
