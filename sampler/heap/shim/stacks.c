// Takes stacks with libunwind, and keeps that from disturbing the program.
#define UNW_LOCAL_ONLY
#include <errno.h>
#include <libunwind.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sampler/heap/shim/shim.h"

enum { kPageSize = 4096, kUsualFrames = 128 };

#define QUOTE(name) #name
#define FIND(library, name) ((__typeof__(&name))dlsym(library, QUOTE(name)))

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static struct {
  __typeof__(&unw_backtrace) backtrace;
  __typeof__(&unw_tdep_getcontext) get_context;
  __typeof__(&unw_init_local) init;
  __typeof__(&unw_step) step;
  __typeof__(&unw_get_reg) get_register;
} unwinder;
static bool can_unwind, has_thread_sanitizer;
// Threads that may hold a lock of the loader's or of libunwind's.
static int lock_holders;
static unsigned long long reported_loads;
static uintptr_t loader_start, loader_end;
static THREAD_LOCAL volatile bool is_loading;
static THREAD_LOCAL uintptr_t readable_page;

// libunwind opens a pipe to test addresses with. It would go on reading, writing and closing those
// two numbers after the program had put files of its own there. So it gets none.
EXPORT int pipe2(int ends[2], int flags) {
  if (!is_loading) return NEXT(pipe2)(ends, flags);
  errno = EMFILE;
  return -1;
}

// Stands in for the accessor that needs that pipe. The kernel reads a signal set before it looks
// at what to do with it, so the error tells whether the address can be read.
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t* value, int writes,
                         void* context) {
  (void)space, (void)context;
  if (writes) {
    memcpy((void*)address, value, sizeof *value);
    return 0;
  }
  const uintptr_t page = address / kPageSize;
  if (page == 0) return -UNW_EINVAL;
  if (!is_busy || page != readable_page || (address + 7) / kPageSize != page) {
    if (syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) != 0 && errno == EFAULT) {
      return -UNW_EINVAL;
    }
    readable_page = page;
  }
  memcpy(value, (const void*)address, sizeof *value);
  return 0;
}

EXPORT int dl_iterate_phdr(int (*visit)(struct dl_phdr_info*, size_t, void*), void* context) {
  ADD(lock_holders, 1);
  const int result = NEXT(dl_iterate_phdr)(visit, context);
  ADD(lock_holders, -1);
  return result;
}

static int measure_loader(struct dl_phdr_info* object, size_t size, void* context) {
  (void)size, (void)context;
  if (object->dlpi_addr != _r_debug.r_ldbase) return 0;
  loader_start = object->dlpi_addr;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    if (segment->p_flags & PF_X && segment->p_type == PT_LOAD)
      loader_end = loader_start + segment->p_vaddr + segment->p_memsz;
  }
  return 1;
}

void find_loader(void) { dl_iterate_phdr(measure_loader, NULL); }

bool is_in_loader(const void* code) {
  return (uintptr_t)code >= loader_start && (uintptr_t)code < loader_end;
}

bool load_unwinder(void) {
  has_thread_sanitizer = dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
  // Linked, or global, it would take over the program's exceptions from libgcc.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (!library) return false;
  unwinder.backtrace = FIND(library, unw_backtrace);
  unwinder.get_context = FIND(library, unw_tdep_getcontext);
  unwinder.init = FIND(library, unw_init_local);
  unwinder.step = FIND(library, unw_step);
  unwinder.get_register = FIND(library, unw_get_reg);
  const unw_addr_space_t space = *FIND(library, unw_local_addr_space);
  is_loading = true;
  FIND(library, unw_get_accessors)(space)->access_mem = access_memory;
  // That cache's lock is taken before the loader's, and malloc can be called with the loader's
  // held.
  FIND(library, unw_set_caching_policy)(space, UNW_CACHE_NONE);
  is_loading = false;
  return can_unwind = true;
}

// A lock that another thread held at the fork is never released in the child.
void check_unwinder_after_fork(void) {
  if (lock_holders != 0 || _r_debug.r_state != RT_CONSISTENT) can_unwind = false;
  reported_loads = 0;
}

// The loader's lock guards the buffer.
static int report_code(struct dl_phdr_info* object, size_t size, void* context) {
  (void)size, (void)context;
  static struct heap_code code;
  struct stat file;
  const char* name = object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe";
  if (!realpath(name, code.path) || stat(name, &file) != 0) return 0;
  code.device = file.st_dev;
  code.inode = file.st_ino;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    const uint64_t slack = segment->p_vaddr % kPageSize;
    code.offset = segment->p_offset - slack;
    const struct heap_record record = {
        .kind = kHeapCode,
        .address = object->dlpi_addr + segment->p_vaddr - slack,
        .size = (slack + segment->p_memsz + kPageSize - 1) / kPageSize * kPageSize};
    send_record(record, &code, offsetof(struct heap_code, path) + strlen(code.path) + 1);
  }
  return 0;
}

static int look_at_loader(struct dl_phdr_info* first, size_t size, void* has_unloaded) {
  (void)size;
  *(bool*)has_unloaded = first->dlpi_subs != 0;
  if (ring->wants_code && reported_loads != first->dlpi_adds) {
    reported_loads = first->dlpi_adds;
    dl_iterate_phdr(report_code, NULL);
  }
  return 1;
}

// unw_backtrace() remembers each address's frame for good, even if other code is loaded there.
static int walk_afresh(void** frames, int capacity) {
  unw_context_t context;
  unw_cursor_t cursor;
  unwinder.get_context(&context);
  if (unwinder.init(&cursor, &context) != 0) return 0;
  int count = 0;
  unw_word_t address;
  while (count < capacity && unwinder.step(&cursor) > 0 &&
         unwinder.get_register(&cursor, UNW_REG_IP, &address) == 0) {
    frames[count++] = (void*)address;
  }
  return count;
}

static int walk(void** frames, int capacity, const void* caller) {
  bool has_unloaded = false;
  ADD(lock_holders, 1);
  dl_iterate_phdr(look_at_loader, &has_unloaded);
  readable_page = 0;
  // The loader may be moving the thread-local storage that unw_backtrace() keeps its cache in. And
  // it frees that cache late in a thread's exit, when ThreadSanitizer's wrappers crash.
  const bool may_cache = !has_unloaded && !is_in_loader(caller) && !has_thread_sanitizer;
  const int count = (may_cache ? unwinder.backtrace : walk_afresh)(frames, capacity);
  ADD(lock_holders, -1);
  return count;
}

static bool is_ours(const void* address) {
  return (const char*)address >= __ehdr_start && (const char*)address < __etext;
}

// Leaves out our frames, and an allocator's between two of them: new calls malloc.
static int drop_own_frames(void** frames, int count) {
  int first = 0;
  while (first < count &&
         (is_ours(frames[first]) || (first + 1 < count && is_ours(frames[first + 1])))) {
    ++first;
  }
  int kept = 0;
  for (int i = first; i < count; ++i) {
    if (!is_ours(frames[i])) frames[kept++] = frames[i];
  }
  return kept;
}

bool send_with_stack(struct heap_record record, void* caller) {
  void* usual[kUsualFrames];
  void** frames = usual;
  int count = can_unwind ? walk(usual, kUsualFrames, caller) : 0;
  if (count == kUsualFrames) {
    void* room = mmap(NULL, kHeapMostFrames * sizeof *frames, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room != MAP_FAILED) count = walk(frames = room, kHeapMostFrames, caller);
  }
  count = drop_own_frames(frames, count);
  if (count == 0) frames[count++] = caller;
  const bool is_sent = send_record(record, frames, count * sizeof *frames);
  if (frames != usual) munmap(frames, kHeapMostFrames * sizeof *frames);
  return is_sent;
}
