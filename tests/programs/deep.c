#include <stdlib.h>

#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS); }
KEEP void descend(int depth) {
  volatile char pad[24];
  pad[0] = 0;
  if (depth > 1)
    descend(depth - 1);
  else
    hot();
  pad[1] = pad[0];
}
int main(int argc, char** argv) {
  descend(argc > 1 ? atoi(argv[1]) : 1);
  return 0;
}
