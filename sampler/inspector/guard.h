#pragma once

#include <sys/types.h>

#include <functional>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace unspool::inspector {

// A process that outlives ours, to undo what we did to a Node.js.
struct Guard {
  // `work` is its whole life. Of our descriptors it has only its end of the channel, and a copy of
  // `kept` if that is not -1. Call it while we have one thread.
  static absl::StatusOr<Guard> Fork(int kept,
                                    const std::function<void(int channel, int kept)>& work);

  pid_t pid = 0;
  UniqueFd channel;  // Carries packets. Each side learns from its end of file.
};

}  // namespace unspool::inspector
