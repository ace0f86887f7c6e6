/* A leaf written in assembly, with no unwind information and no frame pointer. */
#include "spin.h"
void hot(long rounds);
__asm__(
    ".text\n.globl hot\n.type hot,@function\nhot:\n"
    "1: imul %rax,%rax\n dec %rdi\n jnz 1b\n ret\n.size hot,.-hot\n");
KEEP void caller(void) {
  hot(ROUNDS);
  NO_TAIL_CALL();
}
int main(void) {
  caller();
  return 0;
}
