// deny CALL[,CALL...] COMMAND...: runs the command under a seccomp filter that refuses those system
// calls, as a container's does.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int deny(unsigned number) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int count, char** words) {
  if (count < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return 99;
  if (strstr(words[1], "bpf") && deny(SYS_bpf) != 0) return 99;
  if (strstr(words[1], "perf") && deny(SYS_perf_event_open) != 0) return 99;
  if (strstr(words[1], "ptrace") && deny(SYS_ptrace) != 0) return 99;
  if (strstr(words[1], "readv") && deny(SYS_process_vm_readv) != 0) return 99;
  return execvp(words[2], words + 2);
}
