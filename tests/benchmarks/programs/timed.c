// timed FILE COMMAND...: writes the command's elapsed and CPU seconds to FILE. Run inside a
// profiler, it tells the command's cost from the profiler's own.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double cpu_seconds(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int count, char** words) {
  if (count < 3) return 2;
  const double start = now();
  if (fork() == 0) _exit(execvp(words[2], words + 2));
  int status = 1;
  wait(&status);
  const double elapsed = now() - start;
  FILE* out = fopen(words[1], "w");
  if (!out) return 2;
  fprintf(out, "%f %f\n", elapsed, cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
  return fclose(out) != 0 || status != 0;
}
