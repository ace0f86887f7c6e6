// mapper COUNT: maps its own code that many times, and then burns in main -> hot.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../sampler/programs/burn.h"

KEEP void hot(void) { BURN_MS(1500); }

int main(int count, char** words) {
  const int file = open("/proc/self/exe", O_RDONLY);
  for (long i = atol(words[count - 1]); i > 0; --i) {
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) == MAP_FAILED) return 1;
  }
  hot();
  return 0;
}
