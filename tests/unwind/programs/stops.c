/* Stops at a breakpoint in the situation that its argument names. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "marks.h"

KEEP void stop(void) { BREAKPOINT(); }

KEEP void descend(int depth) {
  char frame[200];
  USE(frame);
  depth > 1 ? descend(depth - 1) : stop();
  USE(frame);
}

KEEP void fiber(void) {
  stop();
  exit(0);
}

KEEP void bystander(void) { USE(0); }

/* An unused stack that is full of believable return addresses. */
KEEP void** make_stack(int words) {
  void** stack = aligned_alloc(16, words * sizeof *stack);
  for (int i = 0; i < words; ++i) stack[i] = __builtin_return_address(0);
  return stack;
}

/* Starts the fiber as coroutine libraries do, with a return address that no call pushed. */
KEEP void start_fiber(void (*return_address)(void)) {
  void** top = make_stack(4096) + 4000 - 1;
  *top = return_address;
  __asm__ volatile("mov %0, %%rsp; jmp fiber" : : "r"(top) : "memory");
}

KEEP void fiber_exit(void) { abort(); }

KEEP void make_context(void) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = make_stack(4096), .ss_size = 4000 * sizeof(void*)};
  context.uc_link = 0;
  makecontext(&context, fiber, 0);
  setcontext(&context);
}

KEEP void run_generated(const char* code, size_t size) {
  void* page =
      mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ((void (*)(void (*)(void)))memcpy(page, code, size))(stop);
  USE(page);
}

#define WHEN(name) if (strcmp(argv[argc - 1], name) == 0)
#define GENERATED(name, code) WHEN(name) run_generated(code, sizeof code)

int main(int argc, char** argv) {
  WHEN("deep") descend(100);
  WHEN("makecontext") make_context();
  WHEN("null-return") start_fiber(0);
  WHEN("exit-stub") start_fiber(fiber_exit);
  WHEN("stray-pointer") start_fiber(bystander);
  GENERATED("frameless", "\xcd\x03\xc3");
  GENERATED("mid-prologue", "\x55\xcd\x03\x48\x89\xe5\x5d\xc3");
  GENERATED("framed", "\x55\x48\x89\xe5\x50\x50\xcd\x03\xc9\xc3");
  GENERATED("framed-caller", "\x55\x48\x89\xe5\xff\xd7\x5d\xc3");
  GENERATED("frameless-caller", "\x50\xff\xd7\x58\xc3");
  return 0;
}
