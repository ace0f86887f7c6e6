/* Frames whose call frame information takes the general path, each once, between two breakpoints.
 */
#include <signal.h>
#include <ucontext.h>

#include "marks.h"

void cfa_in_rax(void);
void cfa_in_rbx(void (*callback)(void));
void return_address_in_rdi(void);
void starts_with_fault(const int* pointer);

__asm__(
    ".text\n"
    "cfa_in_rax: .cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register rax\n"
    "  sub $200, %rsp; and $-64, %rsp; nop; mov %rax, %rsp; .cfi_def_cfa_register rsp\n"
    "  ret; .cfi_endproc\n"
    "cfa_in_rbx: .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16\n"
    "  mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call *%rdi\n"
    "  mov %rbx, %rsp; .cfi_def_cfa_register rsp; pop %rbx; .cfi_adjust_cfa_offset -8\n"
    "  .cfi_restore rbx; ret; .cfi_endproc\n"
    "return_address_in_rdi: .cfi_startproc; pop %rdi; .cfi_adjust_cfa_offset -8\n"
    "  .cfi_register rip, rdi; nop; push %rdi; .cfi_adjust_cfa_offset 8; .cfi_offset rip, -8\n"
    "  ret; .cfi_endproc\n"
    /* A lookup one byte before the fault would find this function's larger frame. */
    ".cfi_startproc; .cfi_def_cfa_offset 64; hlt; .cfi_endproc\n"
    "starts_with_fault: .cfi_startproc; mov (%rdi), %eax; ret; .cfi_endproc\n");

KEEP static void realigned(void) {
  volatile int size = 40;
  _Alignas(64) char line[64];
  char buffer[size];
  USE(line);
  USE(buffer);
  cfa_in_rax();
  return_address_in_rdi();
  USE(buffer);
}

static void inner_handler(int number) {
  cfa_in_rbx(realigned);
  USE(number);
}

static void fault_handler(int number, siginfo_t* details, void* context) {
  enum { kRdi = 8 };
  static const int readable;
  raise(SIGUSR1);
  ((greg_t*)&((ucontext_t*)context)->uc_mcontext)[kRdi] = (greg_t)&readable;
  USE(number);
  USE(details);
}

int main(void) {
  signal(SIGUSR1, inner_handler);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = fault_handler, .sa_flags = SA_SIGINFO}, 0);
  BREAKPOINT();
  cfa_in_rbx(realigned);
  starts_with_fault(0);
  BREAKPOINT();
  return 0;
}
