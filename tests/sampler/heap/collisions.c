// A valloc() whose blocks, which are only addresses, all fall in one bucket of the shim's table.
#include <stddef.h>
#include <stdint.h>

void* valloc(size_t size) {
  static uint64_t address;
  do {
    address += 4096;
  } while (address * 0x9e3779b97f4a7c15u >> 48 != 0);
  return size ? (void*)address : NULL;
}
