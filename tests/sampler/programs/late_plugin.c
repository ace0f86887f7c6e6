// late_plugin LIBRARY: burns, waits for a line, loads the library, and after another line runs it.
#include <dlfcn.h>
#include <stdio.h>

#include "burn.h"

static void await_line(const char* said) {
  puts(said);
  fflush(stdout);
  while (getchar() > '\n') continue;
}

int main(int count, char** words) {
  await_line("ready");
  BURN_MS(300);
  void (*outer)(long) = dlsym(dlopen(words[count - 1], RTLD_NOW), "outer");
  await_line("loaded");
  outer(150);
  return 0;
}
