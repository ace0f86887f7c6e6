// C++ for a C program to load. It leaks 64 MiB from LEAK, whose frame has FRAME bytes.
#include <cstdlib>
#include <new>

extern "C" [[gnu::noipa]] char* LEAK(size_t size) {
  volatile char frame[FRAME] = {};
  return new char[size] + frame[1];
}

extern "C" void run() {
  LEAK(64 << 20);
  try {
    LEAK(size_t{1} << 60);
    std::abort();
  } catch (const std::bad_alloc&) {
  }
}
