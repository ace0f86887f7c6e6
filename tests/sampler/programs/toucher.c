// Takes 30,000 page faults in touch_pages, and then burns without any.
#include <stddef.h>
#include <sys/mman.h>

#include "burn.h"

enum { kPages = 1000, kPageBytes = 4096 };

KEEP void touch_pages(void) {
  const size_t size = (size_t)kPages * kPageBytes;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < size; i += kPageBytes) {
    ((volatile char*)memory)[i] = 1;
    SPIN(3000);
  }
  munmap(memory, size);
}

KEEP void hot(void) { BURN_MS(100); }

int main(void) {
  for (int i = 0; i < 30; ++i) touch_pages();
  hot();
  return 0;
}
