/* The call is its function's last instruction, so the return address lies past the function. */
#include <stdlib.h>

#include "spin.h"
KEEP __attribute__((noreturn)) void hot(void) {
  SPIN(ROUNDS);
  exit(0);
}
KEEP __attribute__((noreturn)) void give_up(void) { hot(); }
KEEP void bystander(void) { NO_TAIL_CALL(); }
int main(void) { give_up(); }
