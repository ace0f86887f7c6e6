// host LIBPYTHON ARGUMENT...: a program that loads the interpreter as a shared library.
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char** words) {
  void* library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) return 99;
  int (*run)(int, char**) = dlsym(library, "Py_BytesMain");
  words[1] = words[0];
  return run(count - 1, words + 1) != 0;
}
