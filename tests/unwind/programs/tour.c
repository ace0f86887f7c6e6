/* Passes once through many shapes of frame, between two breakpoints. It needs tour_library.c. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "marks.h"

int in_library(int (*callback)(int), int value);
int bare_leaf(int count);
int bare_caller(int (*callback)(int), int value);

/* Assembly with no call frame information and no frame pointer. */
__asm__(
    ".text\n"
    "bare_leaf: push %rbx; mov %edi, %ebx; 1: dec %ebx; jnz 1b; pop %rbx; ret\n"
    "bare_caller: push %rbp; push %r12; sub $40, %rsp; mov %rdi, %rbp; mov %esi, %edi\n"
    "  call *%rbp; add $40, %rsp; pop %r12; pop %rbp; ret\n");

KEEP static int leaf(int value) { return value * 3 + 1; }

KEEP static int variable_frame(int size) {
  char buffer[size];
  USE(buffer);
  return bare_leaf(2) + leaf(size);
}

KEEP static int aligned_frame(int value) {
  _Alignas(64) char line[64];
  USE(line);
  return variable_frame(value + 24) + 1;
}

KEEP static int large_frame(int value) {
  char buffer[40000];
  USE(buffer);
  return leaf(value) + 1;
}

KEEP static int sum(int count, ...) {
  va_list values;
  va_start(values, count);
  int total = 0;
  while (count-- > 0) total += leaf(va_arg(values, int));
  va_end(values);
  return total;
}

KEEP static int choose(int which) {
  switch (which) {
    case 0:
      return large_frame(which) + 2;
    case 1:
      return sum(8, 1, 2, 3, 4, 5, 6, 7, 8) + 3;
    case 2:
      return bare_caller(aligned_frame, which) + 5;
    case 3:
      return in_library(aligned_frame, which) + 7;
    case 4:
      return leaf(which);
    default:
      return 0;
  }
}

static int compare(const void* left, const void* right) {
  return leaf(*(const int*)left) - leaf(*(const int*)right);
}

KEEP static void use_libc(void) {
  int values[] = {3, 1, 2};
  qsort(values, 3, sizeof *values, compare);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  char text[32];
  snprintf(text, sizeof text, "%d %.20g", values[0], 1e40 / 3);
  USE(text);
}

KEEP __attribute__((noreturn)) static void finish(int total) {
  USE(leaf(total));
  BREAKPOINT();
  exit(0);
}

KEEP __attribute__((noreturn)) static void give_up(int total) { finish(total + 1); }

int main(void) {
  BREAKPOINT();
  int total = 0;
  for (volatile int which = 0; which < 5; ++which) total += choose(which);
  use_libc();
  give_up(total);
}
