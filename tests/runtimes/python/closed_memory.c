// Preloaded, it refuses the first $REFUSALS reads of another process as Yama would, and says so.
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

long process_vm_readv(int pid, void* local, long locals, void* remote, long remotes, long flags) {
  static atomic_long reads;
  if (reads++ >= strtol(getenv("REFUSALS"), NULL, 10)) {
    return syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
  }
  fputs("refused a read\n", stderr);
  errno = EPERM;
  return -1;
}
