// host LIBPYTHON ARGUMENT...: a program that loads the interpreter as a shared library.
// With $RELOAD it first loads and closes it, and has it land elsewhere the next time.
// With $TWICE it loads a second copy, which it leaves idle.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char** words) {
  if (getenv("RELOAD") != NULL) {
    void* first = dlopen(words[1], RTLD_NOW);
    char* code = dlsym(first, "Py_BytesMain");
    dlclose(first);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (mmap(code - (size_t)code % 4096, 4096, PROT_NONE, flags, -1, 0) == MAP_FAILED) return 98;
  }
  void* library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) return 99;
  if (getenv("TWICE") != NULL && dlmopen(LM_ID_NEWLM, words[1], RTLD_NOW) == NULL) return 97;
  int (*run)(int, char**) = dlsym(library, "Py_BytesMain");
  words[1] = words[0];
  return run(count - 1, words + 1) != 0;
}
