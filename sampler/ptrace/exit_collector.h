#pragma once

#include <sys/types.h>

#include <future>
#include <vector>

namespace unspool {

// Collects a process's traced threads as they exit, while their tracer seizes the rest. An exec
// waits for that with a lock held that PTRACE_SEIZE needs, so the two would wait for each other.
class ExitCollector {
 public:
  explicit ExitCollector(pid_t pid);

  // Ends it, and returns the threads that it collected.
  std::vector<pid_t> Finish();

 private:
  std::future<std::vector<pid_t>> collected_;
  std::promise<void> finished_;  // Destroyed first, which also ends it.
};

}  // namespace unspool
