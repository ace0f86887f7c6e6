// The malloc family, new and delete. Each passes the call to whichever allocator comes next.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "sampler/heap/shim/shim.h"

// clang-format off
#define FAMILY(each) \
  each(malloc) each(calloc) each(realloc) each(aligned_alloc) each(memalign) each(valloc) \
  each(pvalloc) each(posix_memalign) each(free)

// By their mangled names. After the first, their arguments are sizes, alignments and tags. All
// travel in registers, so one signature passes on any of them.
#define FORMS(new, aligned_new, delete, make, drop) \
  new(make) new(make##RKSt9nothrow_t) \
  aligned_new(make##St11align_val_t) aligned_new(make##St11align_val_tRKSt9nothrow_t) \
  delete(drop) delete(drop##m) delete(drop##RKSt9nothrow_t) delete(drop##St11align_val_t) \
  delete(drop##mSt11align_val_t) delete(drop##St11align_val_tRKSt9nothrow_t)
#define OPERATORS(new, aligned_new, delete) \
  FORMS(new, aligned_new, delete, _Znwm, _ZdlPv) FORMS(new, aligned_new, delete, _Znam, _ZdaPv)
// clang-format on

typedef void* New(size_t, uintptr_t, uintptr_t);
typedef void Delete(void*, uintptr_t, uintptr_t);
#define DECLARE_NEW(name) EXPORT New name;
#define DECLARE_DELETE(name) EXPORT Delete name;
OPERATORS(DECLARE_NEW, DECLARE_NEW, DECLARE_DELETE)

#define MEMBER(name) __typeof__(&name) name;
#define LOOK_UP(name) next.name = (__typeof__(&name))dlsym(RTLD_NEXT, #name);

static struct {
  FAMILY(MEMBER)
  OPERATORS(MEMBER, MEMBER, MEMBER)
} next;
static bool has_family, has_operators;

// All at once, at the first call of any: dlsym() frees the message of an earlier failure. Before
// glibc 2.34 it also calls calloc(), and does without if that fails.
__attribute__((cold, noinline)) static bool find_family(void) {
  static THREAD_LOCAL volatile bool is_looking;
  if (is_looking) return false;
  is_looking = true;
  FAMILY(LOOK_UP)
  is_looking = false;
  __atomic_store_n(&has_family, true, __ATOMIC_RELEASE);
  return true;
}

static inline bool knows_family(void) {
  return __atomic_load_n(&has_family, __ATOMIC_ACQUIRE) || find_family();
}

// Only once, so that a block is never made by one allocator and deleted by another.
void find_allocators(void) {
  if (__atomic_load_n(&has_operators, __ATOMIC_ACQUIRE) || !knows_family()) return;
  if (dlsym(RTLD_NEXT, "_Znwm")) {
    OPERATORS(LOOK_UP, LOOK_UP, LOOK_UP)
  }
  dlerror();
  __atomic_store_n(&has_operators, true, __ATOMIC_RELEASE);
}

// An allocator may build one function on another, which then has counted the block already.
#define COUNT_ONCE(call, size)                                          \
  ({                                                                    \
    const uint64_t before = bytes_to_sample;                            \
    void* result = call;                                                \
    bytes_to_sample == before ? note_allocation(result, size) : result; \
  })
#define ALLOCATE(call, size) (knows_family() ? COUNT_ONCE(next.call, size) : NULL)

EXPORT void* malloc(size_t size) { return ALLOCATE(malloc(size), size); }
EXPORT void* calloc(size_t count, size_t size) {
  return ALLOCATE(calloc(count, size), count * size);
}
EXPORT void* valloc(size_t size) { return ALLOCATE(valloc(size), size); }
EXPORT void* pvalloc(size_t size) { return ALLOCATE(pvalloc(size), size); }
EXPORT void* memalign(size_t alignment, size_t size) {
  return ALLOCATE(memalign(alignment, size), size);
}

EXPORT void* aligned_alloc(size_t alignment, size_t size) {
  return ALLOCATE(aligned_alloc(alignment, size), size);
}

EXPORT int posix_memalign(void** block, size_t alignment, size_t size) {
  int error = ENOMEM;
  if (knows_family()) {
    COUNT_ONCE((error = next.posix_memalign(block, alignment, size)) ? NULL : *block, size);
  }
  return error;
}

// glibc's reallocarray() comes here too.
EXPORT void* realloc(void* block, size_t size) {
  note_free(block);
  return ALLOCATE(realloc(block, size), size);
}

EXPORT void free(void* block) {
  note_free(block);
  if (knows_family()) next.free(block);
}

// A C program that loads C++ code later has no operator new after ours. Then it is ours to do, and
// only a failure goes to the C++ library, for its new-handler and its exception.
static void* new_alone(const char* name, bool is_aligned, size_t size, uintptr_t second,
                       uintptr_t third) {
  void* block = is_aligned ? memalign(second, size ? size : 1) : malloc(size ? size : 1);
  if (block) return block;
  void* library = dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = dlopen("libstdc++.so.6", RTLD_LAZY);
  New* theirs = library ? (New*)dlsym(library, name) : NULL;
  if (!theirs) abort();
  return theirs(size, second, third);
}

#define DEFINE_ANY_NEW(name, is_aligned)                                                \
  void* name(size_t size, uintptr_t second, uintptr_t third) {                          \
    if (UNLIKELY(!next.name)) find_allocators();                                        \
    if (UNLIKELY(!next.name)) return new_alone(#name, is_aligned, size, second, third); \
    return COUNT_ONCE(next.name(size, second, third), size);                            \
  }
#define DEFINE_NEW(name) DEFINE_ANY_NEW(name, false)
#define DEFINE_ALIGNED_NEW(name) DEFINE_ANY_NEW(name, true)

#define DEFINE_DELETE(name)                                   \
  void name(void* block, uintptr_t second, uintptr_t third) { \
    if (UNLIKELY(!next.name)) find_allocators();              \
    if (UNLIKELY(!next.name)) return free(block);             \
    note_free(block);                                         \
    next.name(block, second, third);                          \
  }

OPERATORS(DEFINE_NEW, DEFINE_ALIGNED_NEW, DEFINE_DELETE)
