// jit map|dump: runs generated code as first_jitted, then reuses its address for second_jitted, and
// names both in a perf map or a jitdump.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const uint8_t kCode[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
static FILE* names;
static int is_dump;

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void announce(const char* name, void* code) {
  if (is_dump) {
    const size_t name_size = strlen(name) + 1;
    const uint64_t size = 7 * sizeof(uint64_t) + name_size + sizeof kCode;
    const uint64_t load[] = {size << 32,     now(),          getpid() * 0x100000001ull,
                             (uint64_t)code, (uint64_t)code, sizeof kCode,
                             now()};
    fwrite(load, sizeof load, 1, names);
    fwrite(name, name_size, 1, names);
    fwrite(kCode, sizeof kCode, 1, names);
  } else {
    fprintf(names, "%lx %zx %s\n", (uintptr_t)code, sizeof kCode, name);
  }
  fflush(names);
}

static inline __attribute__((always_inline)) void run(const char* name, void* code) {
  announce(name, code);
  for (const long end = thread_cpu_us() + 150000; thread_cpu_us() < end;) {
    ((void (*)(long))code)(1000000);
  }
}

KEEP void run_first(void* code) { run("first_jitted", code); }
KEEP void run_second(void* code) { run("second_jitted", code); }

int main(int count, char** words) {
  is_dump = strcmp(words[count - 1], "dump") == 0;
  char path[64];
  snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
  names = fopen(path, "w+");
  if (is_dump) {
    const uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
    fwrite(header, sizeof header, 1, names);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(names), 0);
  }
  void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  memcpy(code, kCode, sizeof kCode);
  run_first(code);
  usleep(200000);  // A perf map has no times, so its lines are dated by when they are read.
  run_second(code);
  return unlink(path);
}
