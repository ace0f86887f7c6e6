// What the Python programs call through ctypes.
#include "../../sampler/programs/burn.h"

__attribute__((noipa)) void burn(int milliseconds) { BURN_MS(milliseconds); }
__attribute__((noipa)) void spin_even(void) { SPIN(100001); }
__attribute__((noipa)) void spin_odd(void) { SPIN(100002); }

int call_back(void (*function)(void)) {
  function();
  return 1;
}
