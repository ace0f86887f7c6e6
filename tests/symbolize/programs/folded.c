volatile int sink;

__attribute__((noinline)) void apple(void) { sink = sink * 3; }
__attribute__((noinline)) void pear(void) { sink = sink * 3; }

static inline __attribute__((always_inline)) void in_dead_code(void) {
  __asm__ volatile(".fill 16384, 1, 0x90");
}

void unused(void) { in_dead_code(); }

int main(int count, char** words) {
  if (count > 9 && words[0] == 0) apple();
  pear();
  return 0;
}
