// holder COMMAND...: traces the command from its start until it has used half a second of CPU.
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
  const pid_t child = fork();
  if (child == 0) {
    if (count > 1 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execv(words[1], words + 1);
    return 99;
  }
  clockid_t clock;
  if (waitpid(child, NULL, 0) != child || clock_getcpuclockid(child, &clock) != 0) return 98;
  ptrace(PTRACE_CONT, child, 0, 0);
  for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 500000000; usleep(1000)) {
    if (clock_gettime(clock, &used) != 0 || waitpid(child, NULL, WNOHANG) != 0) return 97;
  }
  kill(child, SIGSTOP);
  waitpid(child, NULL, 0);
  ptrace(PTRACE_DETACH, child, 0, 0);
  int status = 1;
  waitpid(child, &status, 0);
  return status != 0;
}
