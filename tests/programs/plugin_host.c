/* Two libraries take turns at the same address. */
#include <dlfcn.h>

#include "spin.h"
static inline __attribute__((always_inline)) void use(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(library, "run"))();
  dlclose(library);
}
KEEP void use_red(void) {
  use("./red.so");
  NO_TAIL_CALL();
}
KEEP void use_blue(void) {
  use("./blue.so");
  NO_TAIL_CALL();
}
int main(void) {
  for (int i = 0; i < 30; ++i) {
    use_red();
    use_blue();
  }
  return 0;
}
