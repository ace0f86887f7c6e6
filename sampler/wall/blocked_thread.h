#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "base/unique_fd.h"
#include "sampler/procfs.h"
#include "sampler/wall/activities.h"

namespace unspool {

// What /proc tells of a thread that may be blocked. Its files stay open for the next look.
class BlockedThread {
 public:
  struct Position {
    SystemCall call;
    VirtualAddress sp;
    VirtualAddress pc;
  };

  BlockedThread(pid_t pid, pid_t tid) : pid_(pid), tid_(tid) {}

  std::optional<SchedulerTotals> ReadTotals();
  // Unavailable while it runs or could; NotFound once it has exited, and for a kernel thread.
  absl::StatusOr<Position> ReadPosition();

 private:
  // Empty on failure, with errno set.
  std::string_view Read(UniqueFd& fd, std::string_view entry, std::span<char> buffer) const;

  pid_t pid_;
  pid_t tid_;
  UniqueFd schedstat_;
  UniqueFd syscall_;
};

}  // namespace unspool
