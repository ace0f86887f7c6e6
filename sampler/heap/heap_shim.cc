#include "sampler/heap/heap_shim.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "base/byte_reader.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "sampler/heap/program_kind.h"
#include "sampler/heap/ring.h"
#include "sampler/procfs.h"

asm(".pushsection .rodata\n"
    "heap_shim_start: .incbin \"" UNSPOOL_HEAP_SHIM
    "\"\n"
    "heap_shim_end: .popsection");
extern "C" const uint8_t heap_shim_start[], heap_shim_end[];

namespace unspool {
namespace {

constexpr int kLifelineFd = 0;

[[noreturn]] void Keep(int lifeline, int shim, int ring, const std::optional<InvokingUser>& user,
                       const std::string& link) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "unspool-heap");
  // By way of higher numbers, since one may now have the number that another is to get.
  const std::array copies = {fcntl(lifeline, F_DUPFD, kHeapRingFd + 1),
                             fcntl(shim, F_DUPFD, kHeapRingFd + 1),
                             fcntl(ring, F_DUPFD, kHeapRingFd + 1)};
  dup2(copies[0], kLifelineFd);
  dup2(copies[1], kHeapShimFd);
  dup2(copies[2], kHeapRingFd);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  closefrom(kHeapRingFd + 1);

  __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  char byte = 0;
  if ((!user || user->Become()) && syscall(SYS_capset, &header, none.data()) == 0 &&
      prctl(PR_SET_DUMPABLE, 1) == 0 && write(kLifelineFd, &byte, 1) == 1) {
    TEMP_FAILURE_RETRY(read(kLifelineFd, &byte, 1));
  }
  unlink(link.c_str());
  _exit(0);
}

// Sealed, so that no profiled program can shorten it under the others, or under us.
absl::StatusOr<UniqueFd> MakeSharedFile(const char* name, std::string_view bytes, off_t size,
                                        int more_seals) {
  UniqueFd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd.valid() || ftruncate(fd.get(), size) != 0) return ErrnoError("--heap: memfd_create");
  RETURN_IF_ERROR(WriteAll(fd.get(), bytes, name));
  fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | more_seals);
  return fd;
}

ino_t InodeOf(const std::string& path) {
  struct stat info {};
  stat(path.c_str(), &info);
  return info.st_ino;
}

void InitializeRingLock(pthread_mutex_t& lock) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&lock, &attributes);
}

}  // namespace

std::span<const uint8_t> HeapShimImage() { return {heap_shim_start, heap_shim_end}; }

absl::Status CheckTakesShim(const std::string& command) {
  const auto refuse = [&](const char* reason) {
    return absl::FailedPreconditionError(
        absl::StrCat("--heap cannot preload its library into ", command, ": ", reason));
  };
  switch (kind_of_command(command.c_str())) {
    case kProgramStatic:
      return refuse(
          "it is statically linked. Link it dynamically, or see what touches new memory with "
          "-e page-faults");
    case kProgramSetId:
      return refuse("it is setuid or setgid. Run a copy without that bit");
    case kProgramForeign:
      return refuse("it is a 32-bit or musl program. Build it for x86-64 and glibc");
    default:
      return absl::OkStatus();
  }
}

absl::StatusOr<std::unique_ptr<HeapShim>> HeapShim::Offer(uint64_t interval,
                                                          const std::optional<InvokingUser>& user) {
  const std::string_view image = AsText(HeapShimImage());
  ASSIGN_OR_RETURN(const UniqueFd library,
                   MakeSharedFile("unspool-heap.so", image, std::ssize(image), F_SEAL_WRITE));
  ASSIGN_OR_RETURN(const UniqueFd shared,
                   MakeSharedFile("unspool-heap-ring", "", sizeof(heap_ring), 0));
  void* memory =
      mmap(nullptr, sizeof(heap_ring), PROT_READ | PROT_WRITE, MAP_SHARED, shared.get(), 0);
  if (memory == MAP_FAILED) return ErrnoError("--heap: cannot map its buffer");
  std::unique_ptr<HeapShim> shim(new HeapShim(static_cast<heap_ring*>(memory)));
  heap_ring& ring = shim->ring();
  InitializeRingLock(ring.lock);
  ring.interval = interval;
  ring.pid_namespace = InodeOf("/proc/self/ns/pid");
  ring.shim = InodeOf(absl::StrCat("/proc/self/fd/", library.get()));

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError("--heap: socketpair");
  }
  shim->lifeline_ = UniqueFd(ends[0]);
  UniqueFd theirs(ends[1]);
  const std::string link = absl::StrCat("/run/unspool-heap-", ring.shim);
  shim->keeper_ = fork();
  if (shim->keeper_ < 0) return ErrnoError("--heap: fork");
  if (shim->keeper_ == 0) Keep(theirs.get(), library.get(), shared.get(), user, link);
  theirs.Close();
  char ready = 0;
  if (TEMP_FAILURE_RETRY(read(shim->lifeline_.get(), &ready, 1)) != 1) {
    return absl::InternalError("--heap cannot give up its privileges; --as-root keeps root");
  }
  // A program can pass the path on after we have gone. Root's loader would then take a library from
  // any user's process that got the keeper's ID, so root goes by a link that ends with the keeper.
  shim->folder_ = ProcessPath(shim->keeper_, "fd");
  if (geteuid() == 0 && !user && symlink(shim->folder_.c_str(), link.c_str()) == 0) {
    shim->folder_ = link;
  }
  return shim;
}

HeapShim::~HeapShim() {
  std::atomic_ref(ring_->state) = kHeapClosed;
  munmap(ring_, sizeof *ring_);
  // A command that is still held has a copy, so closing would not do.
  shutdown(lifeline_.get(), SHUT_RDWR);
  if (keeper_ > 0) TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
}

Variables HeapShim::variables() const {
  const auto before_own = [](const char* name, const std::string& ours) {
    const char* own = getenv(name);
    return std::pair(std::string(name), own != nullptr ? ours + ":" + own : ours);
  };
  // AddressSanitizer otherwise exits if any library comes before its own.
  return {before_own("LD_PRELOAD", absl::StrCat(folder_, "/", kHeapShimFd)),
          before_own("ASAN_OPTIONS", "verify_asan_link_order=0")};
}

}  // namespace unspool
