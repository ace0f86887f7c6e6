// Allows itself only what malloc needs, by the way that its argument names, and goes on allocating.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOW(name) \
  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static void* volatile kept;
static volatile long rounds;

static void churn(void) {
  void* volatile block = malloc(1 << 20);
  free(block);
}

static void* churn_for_ever(void* unused) {
  for (;; ++rounds) churn();
  return unused;
}

int main(int count, char** words) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                ALLOW(write),
                                ALLOW(brk),
                                ALLOW(mmap),
                                ALLOW(munmap),
                                ALLOW(mprotect),
                                ALLOW(madvise),
                                ALLOW(futex),
                                ALLOW(exit_group),
                                BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  const char* way = words[count - 1];
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  free(kept = malloc(1));
  if (!strcmp(way, "prctl")) {
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 1;
  } else if (!strcmp(way, "threads")) {
    kept = malloc(64 << 20);
    pthread_t thread;
    pthread_create(&thread, NULL, churn_for_ever, NULL);
    while (rounds < 100) continue;
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter)) return 1;
    free(kept);
    for (const long end = rounds + 100; rounds < end;) continue;
  } else if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) != -1 ||
             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != -1) {
    return 1;
  }
  for (int i = 0; i < 1024; ++i) churn();
  _exit(write(1, "done\n", 5) != 5);
}
