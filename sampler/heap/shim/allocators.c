// The malloc family, new and delete. Each passes the call to whichever allocator comes next.
#include <malloc.h>
#include <stdlib.h>

#include "sampler/heap/shim/shim.h"

EXPORT void* malloc(size_t size) { return note_allocation(NEXT(malloc)(size), size); }

EXPORT void* calloc(size_t count, size_t size) {
  // Before glibc 2.34 dlsym() calls this, and does without if it fails.
  static __typeof__(&calloc) next;
  static THREAD_LOCAL volatile bool is_looking;
  if (UNLIKELY(!next)) {
    if (is_looking) return NULL;
    is_looking = true;
    next = NEXT(calloc);
    is_looking = false;
  }
  const uint64_t before = bytes_to_sample;
  void* block = next(count, size);
  return bytes_to_sample == before ? note_allocation(block, count * size) : block;
}

// An allocator may build one function on another, which then has counted the block already.
#define ALLOCATE_ONCE(call, size)                                       \
  ({                                                                    \
    const uint64_t before = bytes_to_sample;                            \
    void* result = call;                                                \
    bytes_to_sample == before ? note_allocation(result, size) : result; \
  })

// glibc's reallocarray() comes here too.
EXPORT void* realloc(void* block, size_t size) {
  note_free(block);
  return ALLOCATE_ONCE(NEXT(realloc)(block, size), size);
}

EXPORT void free(void* block) {
  note_free(block);
  NEXT(free)(block);
}

EXPORT void* aligned_alloc(size_t alignment, size_t size) {
  return ALLOCATE_ONCE(NEXT(aligned_alloc)(alignment, size), size);
}

EXPORT void* memalign(size_t alignment, size_t size) {
  return ALLOCATE_ONCE(NEXT(memalign)(alignment, size), size);
}

EXPORT void* valloc(size_t size) { return ALLOCATE_ONCE(NEXT(valloc)(size), size); }
EXPORT void* pvalloc(size_t size) { return ALLOCATE_ONCE(NEXT(pvalloc)(size), size); }

EXPORT int posix_memalign(void** block, size_t alignment, size_t size) {
  int error;
  ALLOCATE_ONCE((error = NEXT(posix_memalign)(block, alignment, size)) ? NULL : *block, size);
  return error;
}

// A C program that loads C++ code with RTLD_LOCAL has no operator new after ours. Then it is ours
// to do, and only a failure goes to the C++ library, for its new-handler and its exception.
typedef void* (*New)(size_t, uintptr_t, uintptr_t);

static void* new_alone(const char* name, bool is_aligned, size_t size, uintptr_t second,
                       uintptr_t third) {
  void* block = is_aligned ? memalign(second, size ? size : 1) : malloc(size ? size : 1);
  if (block) return block;
  static const char* const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; ++i) {
    void* library = dlopen(libraries[i], RTLD_LAZY);
    const New theirs = library ? (New)dlsym(library, name) : NULL;
    if (theirs) return theirs(size, second, third);
  }
  abort();
}

// Decided once, so that a block is never made by one allocator and deleted by another.
static bool has_next_new(void) {
  static int found = -1;
  if (found < 0) {
    found = dlsym(RTLD_NEXT, "_Znwm") != NULL;
    if (!found) dlerror();
  }
  return found;
}

#define NEXT_IF_ANY(name)                                                   \
  ({                                                                        \
    static __typeof__(&name) next;                                          \
    static bool has_looked;                                                 \
    if (UNLIKELY(!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE))) {        \
      if (has_next_new()) next = (__typeof__(next))dlsym(RTLD_NEXT, #name); \
      __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);                \
    }                                                                       \
    next;                                                                   \
  })

// After the first, the arguments are sizes, alignments and tags. All travel in registers, so one
// signature passes on any of them.
#define NEW(name, is_aligned)                                                        \
  EXPORT void* name(size_t size, uintptr_t second, uintptr_t third) {                \
    const New theirs = NEXT_IF_ANY(name);                                            \
    if (UNLIKELY(!theirs)) return new_alone(#name, is_aligned, size, second, third); \
    return ALLOCATE_ONCE(theirs(size, second, third), size);                         \
  }

#define DELETE(name)                                                 \
  EXPORT void name(void* block, uintptr_t second, uintptr_t third) { \
    __typeof__(&name) theirs = NEXT_IF_ANY(name);                    \
    if (UNLIKELY(!theirs)) return free(block);                       \
    note_free(block);                                                \
    theirs(block, second, third);                                    \
  }

#define OPERATORS(new, delete)                  \
  NEW(new, false)                               \
  NEW(new##RKSt9nothrow_t, false)               \
  NEW(new##St11align_val_t, true)               \
  NEW(new##St11align_val_tRKSt9nothrow_t, true) \
  DELETE(delete)                                \
  DELETE(delete##m)                             \
  DELETE(delete##RKSt9nothrow_t)                \
  DELETE(delete##St11align_val_t)               \
  DELETE(delete##mSt11align_val_t)              \
  DELETE(delete##St11align_val_tRKSt9nothrow_t)

OPERATORS(_Znwm, _ZdlPv)
OPERATORS(_Znam, _ZdaPv)
