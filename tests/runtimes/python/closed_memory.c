// Preloaded, it refuses each read of another process as Yama would, and says so.
#include <errno.h>
#include <stdio.h>

long process_vm_readv(void) {
  fputs("refused a read\n", stderr);
  errno = EPERM;
  return -1;
}
