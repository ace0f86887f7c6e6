// switcher ROUNDS SPINS: two threads take turns through pipes, with that much work in each turn.
// It prints its context switches in a second.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long rounds, spins;
static int pipes[2][2];

static void* take_turns(void* is_second) {
  const int ours = is_second != NULL;
  char token = 0;
  for (long i = 0; i < rounds; ++i) {
    if (read(pipes[ours][0], &token, 1) != 1) exit(1);
    for (volatile long spin = 0; spin < spins; spin = spin + 1) continue;
    if (write(pipes[!ours][1], &token, 1) != 1) exit(1);
  }
  return NULL;
}

int main(int count, char** words) {
  rounds = atol(words[count - 2]);
  spins = atol(words[count - 1]);
  if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0 || write(pipes[0][1], "", 1) != 1) return 1;
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  pthread_t second;
  pthread_create(&second, NULL, take_turns, &second);
  take_turns(NULL);
  pthread_join(second, NULL);
  clock_gettime(CLOCK_MONOTONIC, &end);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const double seconds =
      (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
  printf("%f\n", (double)(usage.ru_nvcsw + usage.ru_nivcsw) / seconds);
  return 0;
}
