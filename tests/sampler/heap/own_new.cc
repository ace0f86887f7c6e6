// A plugin whose operators keep a header before each block, as a tracking allocator does.
#include <cstdio>
#include <cstdlib>

[[gnu::noipa]] void* operator new(size_t size) {
  auto* header = static_cast<size_t*>(std::malloc(size + 16));
  *header = size;
  return header + 2;
}

void operator delete(void* block) noexcept { std::free(static_cast<size_t*>(block) - 2); }

extern "C" void run() {
  auto* block = static_cast<size_t*>(operator new(64 << 20));
  std::printf("%zu\n", block[-2]);
  operator delete(block);
}
