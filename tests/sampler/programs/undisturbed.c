// Alternates work with the system calls that a careless tracer disturbs, while another thread takes
// queued signals. It prints what went wrong, or "undisturbed".
//   undisturbed forgiving   lets one call end early, as it may by SIGSTOP and SIGCONT
//   undisturbed writing     first makes large writes to a pipe, so that a tracer watches its calls
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum { kRounds = 600, kSignals = 2000, kFillBytes = 256 << 10 };
static volatile sig_atomic_t signals_taken;
static char buffer[kFillBytes];
static int interruptions_forgiven;

static void expect(int holds, const char* what) {
  if (holds) return;
  perror(what);
  exit(1);
}

// `wanted` is a count, or a negated errno.
static void expect_result(long result, long wanted, const char* call) {
  if (result < 0) result = -errno;
  const int was_interrupted = result == -EINTR || (result > 0 && result < wanted);
  if (result == wanted || (was_interrupted && interruptions_forgiven-- > 0)) return;
  printf("%s gave %ld, not %ld\n", call, result, wanted);
  exit(1);
}

static void write_until_watched(void) {
  FILE* sink = popen("exec cat >/dev/null", "w");
  for (const long end = thread_cpu_us() + 30000; thread_cpu_us() < end;)
    expect_result(write(fileno(sink), buffer, kFillBytes), kFillBytes, "write");
  pclose(sink);
}

static void count_signal(int number) { signals_taken += number == SIGRTMIN; }

static void* take_signals(void* nothing) {
  for (int i = 0; i < kSignals; ++i) {
    pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0});
    SPIN(30000);
  }
  return nothing;
}

// If it took a SIGCHLD that had woken the other thread, no tracer could hide the EINTR. So it has
// that blocked from birth.
static pthread_t start_taker(void) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &child, NULL);
  pthread_t taker;
  pthread_create(&taker, NULL, take_signals, NULL);
  pthread_sigmask(SIG_UNBLOCK, &child, NULL);
  return taker;
}

int main(int count, char** words) {
  const char* mode = words[count - 1];
  interruptions_forgiven = !strcmp(mode, "forgiving");
  if (!strcmp(mode, "writing")) write_until_watched();
  signal(SIGRTMIN, count_signal);
  const pthread_t taker = start_taker();
  const int poller = epoll_create1(0);
  const int zeros = open("/dev/zero", O_RDONLY);
  sigset_t never;
  sigemptyset(&never);
  sigaddset(&never, SIGUSR2);
  const struct timespec moment = {0, 50000};
  for (int round = 0; round < kRounds; ++round) {
    SPIN(20000 + rand() % 100000);
    struct epoll_event event;
    // An exiting child sends SIGCHLD, which wakes a traced thread although it is ignored.
    if (round % 50 == 0 && fork() == 0) _exit(usleep(300));
    expect_result(epoll_wait(poller, &event, 1, round % 10 == 0), 0, "epoll_wait");
    expect_result(sigtimedwait(&never, NULL, &moment), -EAGAIN, "sigtimedwait");
    expect_result(nanosleep(&moment, NULL), 0, "nanosleep");
    expect_result(read(zeros, buffer, kFillBytes), kFillBytes, "read");
    expect_result(getrandom(buffer, kFillBytes / 8, 0), kFillBytes / 8, "getrandom");
  }
  pthread_join(taker, NULL);
  for (int i = 0; i < kRounds / 50; ++i) expect(wait(NULL) > 0, "wait");
  expect(signals_taken == kSignals, "a signal was lost");
  puts("undisturbed");
  return 0;
}
