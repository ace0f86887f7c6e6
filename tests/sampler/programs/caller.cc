// Calls whose number and length are known. It prints what it measured itself as "NAME VALUE".
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <stdexcept>

#define KEPT extern "C" __attribute__((noipa))
#define NO_TAIL_CALL asm volatile("" ::: "memory")

volatile long sink;

static inline __attribute__((always_inline)) void spin(long turns) {
  for (long i = 0; i < turns; ++i) sink = sink + i;
}

static long now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

// The planted fault: every line of an order looks its tax rate up again.
static volatile long rates[8];
KEPT long tax_rate(long region) { return rates[region % 8]; }
KEPT void price_order(long order) {
  for (long line = 0; line < 300; ++line) sink = sink + tax_rate(order);
}
KEPT void print_footer() { sink = tax_rate(0); }
KEPT void checksum() { spin(600000); }
KEPT void render_invoice() {
  spin(600000);
  checksum();
  NO_TAIL_CALL;
}
KEPT void fetch_stock(long order) {
  usleep(order % 20 == 19 ? 100000 : 2000);
  NO_TAIL_CALL;
}

static void shop() {
  long fetching = 0;
  long rendering = 0;
  long rendering_cpu = 0;
  for (long order = 0; order < 100; ++order) {
    price_order(order);
    print_footer();
    const long start = now();
    fetch_stock(order);
    fetching += now() - start;
    // Reading the CPU clock can end the thread's turn, so it stays outside what is timed.
    rendering_cpu -= now(CLOCK_THREAD_CPUTIME_ID);
    rendering -= now();
    render_invoice();
    rendering += now();
    rendering_cpu += now(CLOCK_THREAD_CPUTIME_ID);
  }
  printf("fetch_stock %ld\nrender_invoice %ld\nrendering_cpu %ld\n", fetching, rendering,
         rendering_cpu);
}

KEPT void odd_throws(int i) {
  if (i % 4 == 0) throw std::runtime_error("odd");
  NO_TAIL_CALL;
}
KEPT int odd_catches(int i) {
  try {
    odd_throws(i);
  } catch (const std::runtime_error&) {
    return 1;
  }
  return 0;
}

static jmp_buf landing;
KEPT void odd_jumps(int i) {
  if (i % 2 == 0) longjmp(landing, 1);
  NO_TAIL_CALL;
}

static ucontext_t home, fibers[2];
KEPT void odd_yields(int fiber) {
  swapcontext(&fibers[fiber], &home);
  NO_TAIL_CALL;
}
KEPT void run_fiber(int fiber) {
  for (int i = 0; i < 10; ++i) odd_yields(fiber);
  NO_TAIL_CALL;
}

KEPT void odd_recurses(int depth) {
  if (depth == 0) usleep(50000);
  if (depth > 0) odd_recurses(depth - 1);
  NO_TAIL_CALL;
}

KEPT void nap() {
  usleep(3000);
  NO_TAIL_CALL;
}
KEPT void odd_hands_over() { nap(); }
KEPT void odd_leaves_the_file() { usleep(30000); }

// Its entry and its return share one probe.
KEPT long odd_is_tiny(long value) { return value + 1; }

// It loops by jumping to its own first instruction.
extern "C" void odd_loops(int turns);
asm(R"(.text
.globl odd_loops
.type odd_loops, @function
odd_loops:
  .cfi_startproc
  dec %edi
  jnz odd_loops
  ret
  .cfi_endproc
.size odd_loops, . - odd_loops)");

static void odd() {
  int caught = 0;
  for (int i = 0; i < 100; ++i) caught += odd_catches(i);
  static int jumps, turn;
  for (turn = 0; turn < 100; ++turn) {
    if (setjmp(landing) == 0) {
      odd_jumps(turn);
    } else {
      ++jumps;
    }
  }
  static char stacks[2][1 << 16];
  for (int fiber = 0; fiber < 2; ++fiber) {
    getcontext(&fibers[fiber]);
    fibers[fiber].uc_stack = {stacks[fiber], 0, sizeof stacks[fiber]};
    fibers[fiber].uc_link = &home;
    makecontext(&fibers[fiber], reinterpret_cast<void (*)()>(run_fiber), 1, fiber);
  }
  for (turn = 0; turn < 22; ++turn) {
    swapcontext(&home, &fibers[turn % 2]);
    usleep(1000);
  }
  const long start = now();
  odd_recurses(9);
  const long recursion = now() - start;
  for (int i = 0; i < 20; ++i) {
    odd_hands_over();
    odd_leaves_the_file();
    odd_loops(5);
    sink = odd_is_tiny(i);
  }
  printf("caught %d\njumps %d\nodd_recurses %ld\n", caught, jumps, recursion);
}

static void* price_orders(void*) {
  for (long order = 0; order < 10; ++order) price_order(order);
  return nullptr;
}

static void threads() {
  pthread_t workers[3];
  for (pthread_t& worker : workers) pthread_create(&worker, nullptr, price_orders, nullptr);
  for (const pthread_t worker : workers) pthread_join(worker, nullptr);
}

// For each line that it reads, it prices orders and answers with the first byte of `tax_rate`.
static void serve() {
  char line[16];
  while (read(0, line, sizeof line) > 0) {
    threads();
    printf("%02x\n", *reinterpret_cast<volatile unsigned char*>(tax_rate));
    fflush(stdout);
  }
}

KEPT void descend(int depth) {
  volatile char room[64] = {};
  if (depth > 0) descend(depth - 1);
  sink = room[0];
}

static void forks() {
  for (int i = 0; i < 3; ++i) {
    if (fork() == 0) {
      price_order(i);
      _exit(7);
    }
    int status = 0;
    wait(&status);
    printf("%d\n", WEXITSTATUS(status));
  }
}

// The deleting destructor calls the complete one, which deletes the next.
struct Link {
  [[gnu::noipa]] virtual ~Link() {
    delete next;
    NO_TAIL_CALL;
  }
  Link* next = nullptr;
};

static void destroy() {
  for (int i = 0; i < 100; ++i) {
    Link first;
    first.next = new Link;
    first.next->next = new Link;
  }
}

static void fork_for_ever() {
  for (;; wait(nullptr)) {
    if (fork() == 0) _exit(0);
  }
}

int main(int, char** arguments) {
  const char* mode = arguments[1];
  if (!strcmp(mode, "shop")) shop();
  if (!strcmp(mode, "odd")) odd();
  if (!strcmp(mode, "threads")) threads();
  if (!strcmp(mode, "deep")) descend(4999);
  if (!strcmp(mode, "forks")) forks();
  if (!strcmp(mode, "forking")) fork_for_ever();
  if (!strcmp(mode, "destroy")) destroy();
  if (!strcmp(mode, "spawns")) return WEXITSTATUS(system(arguments[2]));
  if (!strcmp(mode, "serve")) serve();
  if (!strcmp(mode, "load")) {
    const auto discount =
        reinterpret_cast<long (*)(long)>(dlsym(dlopen(arguments[2], RTLD_NOW), "discount"));
    for (long i = 0; i < 500; ++i) sink = discount(i);
  }
}
