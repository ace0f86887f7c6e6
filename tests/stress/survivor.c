// Prints its process ID, and computes, allocates and waits on two threads until input comes. It
// then says "done", after a line for each call that failed and each signal that was lost.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../sampler/programs/burn.h"

static _Thread_local volatile sig_atomic_t handled;
static void note(int number) { handled = number; }

KEEP void step(void) {
  void* volatile block = malloc(100000);
  SPIN(50000);
  free(block);
}

static void* work(void* result) {
  const int epoll = epoll_create1(0);
  struct epoll_event event;
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  for (int ready; (ready = poll(&input, 1, 0)) != 1;) {
    for (int i = 0; i < 10; ++i) step();
    handled = 0;
    if (ready != 0) printf("poll: %s\n", strerrorname_np(errno));
    if (raise(SIGUSR1) != 0 || !handled) puts("a signal was lost");
    if (epoll_wait(epoll, &event, 1, 1) != 0) printf("epoll_wait: %s\n", strerrorname_np(errno));
  }
  return result;
}

int main(void) {
  struct sigaction action = {.sa_handler = note};
  sigaction(SIGUSR1, &action, NULL);
  printf("%d\n", getpid());
  fflush(stdout);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
  puts("done");
  return 0;
}
