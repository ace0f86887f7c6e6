#include <signal.h>
#include <stdlib.h>

#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS); }
KEEP void handler(int number) {
  (void)number;
  hot();
  NO_TAIL_CALL();
}
KEEP void raiser(void) {
  raise(SIGUSR1);
  NO_TAIL_CALL();
}
int main(int argc, char** argv) {
  (void)argv;
  struct sigaction action = {.sa_handler = handler};
  if (argc > 1) {
    stack_t other = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&other, NULL);
    action.sa_flags = SA_ONSTACK;
  }
  sigaction(SIGUSR1, &action, NULL);
  raiser();
  return 0;
}
