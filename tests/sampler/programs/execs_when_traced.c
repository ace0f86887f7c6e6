// The last of many threads execs the arguments as soon as the first is traced.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void* idle(void* nothing) {
  while (pause()) continue;
  return nothing;
}

static void* exec_when_traced(void* command) {
  const int status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  puts("ready");
  fflush(stdout);
  char text[512] = "";
  while (pread(status, text, sizeof text - 1, 0) > 0 && strstr(text, "TracerPid:\t0")) usleep(50);
  execv(*(char**)command, command);
  _exit(1);
}

int main(int count, char** words) {
  pthread_t thread;
  for (int i = 0; i < 400; ++i) pthread_create(&thread, NULL, idle, NULL);
  pthread_create(&thread, NULL, exec_when_traced, words + 1);
  return idle(NULL) != NULL || count < 2;
}
