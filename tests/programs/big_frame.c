#include "spin.h"
KEEP void hot(void) { SPIN(ROUNDS); }
KEEP void buffered(void) {
  volatile char buffer[128 << 10];
  for (unsigned i = 0; i < sizeof buffer; i += 512) buffer[i] = 1;
  hot();
  buffer[0] = 0;
}
int main(void) {
  buffered();
  return 0;
}
