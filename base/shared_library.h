#pragma once

#include <dlfcn.h>

namespace unspool {

// A library that few runs need, and that would slow every start-up if it were linked. It stays
// loaded. Derive a struct that lists its functions with UNSPOOL_LOAD.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY)) {}

  bool is_complete() const { return is_complete_; }

 protected:
  void* Load(const char* name) {
    void* function = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    is_complete_ &= function != nullptr;
    return function;
  }

 private:
  void* handle_;
  bool is_complete_ = true;
};

#define UNSPOOL_LOAD(prefix, name)       \
  decltype(&::prefix##name) const name = \
      reinterpret_cast<decltype(&::prefix##name)>(Load(#prefix #name))

}  // namespace unspool
