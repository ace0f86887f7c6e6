// A native service that keeps a twentieth of a CPU busy, for ever.
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) void route_request(void) {
  const clock_t end = clock() + CLOCKS_PER_SEC / 500;
  while (clock() < end) continue;
}

int main(void) {
  for (;; usleep(37000)) route_request();
}
