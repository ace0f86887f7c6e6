#include <string.h>

static __attribute__((noinline)) int before(int n) { return n * 5 + 1; }
static int after(int n);

int exported(const char* text) { return after(before(strlen(text))) + 1; }

static __attribute__((noinline)) int after(int n) { return n * n + 3; }

// No size and no unwind table.
__asm__(".globl bare\nbare: nop\nnop\nret\n");

static __attribute__((noinline, used)) int last(int n) { return n / 3; }
