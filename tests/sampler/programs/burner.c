// burner MILLISECONDS [NEXT_PROGRAM ARG...]: says "ready", burns in main -> outer -> hot, and then
// execs the rest.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

#ifndef HOT
#define HOT hot
#endif

KEEP void HOT(long milliseconds) { BURN_MS(milliseconds); }

KEEP void outer(long milliseconds) {
  HOT(milliseconds);
  NO_TAIL_CALL();
}

int main(int count, char** words) {
  puts("ready");
  fflush(stdout);
  outer(atol(words[1]));
  return count > 2 ? execv(words[2], words + 2) : 0;
}
