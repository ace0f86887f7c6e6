// waiter MODE: threads that wait in known ways, and print how long each really took, by name.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int client, server;
static char block[1];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check(long result) {
  if (result < 0) exit(1);
}

KEEP void hold_ledger(void) {
  pthread_mutex_lock(&ledger_lock);
  usleep(20000);
  pthread_mutex_unlock(&ledger_lock);
  usleep(200);
}

KEEP void update_ledger(void) {
  pthread_mutex_lock(&ledger_lock);
  pthread_mutex_unlock(&ledger_lock);
  usleep(500);
}

KEEP void answer_slowly(void) {
  check(read(server, block, 1));
  usleep(10000);
  check(write(server, block, 1));
}

KEEP void ask_peer(void) {
  char byte = 0;
  check(write(client, &byte, 1));
  struct pollfd reply = {client, POLLIN, 0};
  static int turn;
  if (++turn % 2 == 0) check(poll(&reply, 1, -1));
  check(read(client, &byte, 1));
}

KEEP void write_journal(void) {
  static int journal;
  if (journal == 0) check(journal = open("journal", O_WRONLY | O_CREAT | O_DSYNC, 0666));
  static char records[4 << 20];
  check(pwrite(journal, records, sizeof records, 0));
}

KEEP void nap_briefly(void) { check(usleep(300)); }
KEEP void nap_long(void) { check(usleep(5000)); }
KEEP void compute(void) { BURN_MS(4); }

static double brief_seconds;
KEEP void mix(void) {
  const double start = now();
  for (int i = 0; i < 4; ++i) nap_briefly();
  brief_seconds += now() - start;
  nap_long();
  compute();
}

struct job {
  const char* name;
  void (*step)(void);
  int count;
  pthread_t thread;
};

static void* work(void* argument) {
  const struct job* job = argument;
  const double start = now();
  pthread_setname_np(pthread_self(), job->name);
  for (int i = 0; i < job->count; ++i) job->step();
  printf("%s %f\n", job->name, now() - start);
  return NULL;
}

static void connect_to_self(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  check(bind(listener, (struct sockaddr*)&address, size) | listen(listener, 1));
  check(getsockname(listener, (struct sockaddr*)&address, &size));
  client = socket(AF_INET, SOCK_STREAM, 0);
  check(connect(client, (struct sockaddr*)&address, size));
  check(server = accept(listener, NULL, NULL));
  printf("port %d\n", ntohs(address.sin_port));
}

KEEP void await_order(void) { check(read(STDIN_FILENO, block, 1)); }
KEEP void await_nothing(void) {
  struct epoll_event event;
  check(epoll_wait(epoll_create1(0), &event, 1, -1));
}
KEEP void await_ledger(void) { check(pthread_mutex_lock(&ledger_lock)); }
KEEP void sleep_after_order(void) { exit((int)sleep(1000)); }

// Its threads are blocked until a byte of input moves the first on to another wait.
static void idle(int crowd) {
  static struct job epoller = {"epoller", await_nothing, 1}, idler = {"idler", await_ledger, 1};
  pthread_mutex_lock(&ledger_lock);
  pthread_create(&epoller.thread, NULL, work, &epoller);
  for (int i = 0; i < crowd; ++i) pthread_create(&idler.thread, NULL, work, &idler);
  puts("ready");
  fflush(stdout);
  await_order();
  sleep_after_order();
}

int main(int count, char** words) {
  if (strcmp(words[1], "idle") == 0) idle(atoi(words[count - 1]));
  connect_to_self();
  struct job jobs[] = {{"holder", hold_ledger, 50},   {"updater", update_ledger, 50},
                       {"peer", answer_slowly, 100},  {"asker", ask_peer, 100},
                       {"writer", write_journal, 30}, {"mixer", mix, 100}};
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; ++i) {
    pthread_create(&jobs[i].thread, NULL, work, &jobs[i]);
  }
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; ++i) pthread_join(jobs[i].thread, NULL);
  printf("brief %f\n", brief_seconds);
  return 0;
}
