#pragma once

#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
/* The long form of int3, as the short one marks code that is never reached. */
#define BREAKPOINT() __asm__ volatile(".byte 0xcd, 3")
