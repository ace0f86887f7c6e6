#include "sampler/ptrace/exit_collector.h"

#include <sys/wait.h>

#include "sampler/procfs.h"

namespace unspool {
namespace {

std::vector<pid_t> CollectExitsUntil(const std::future<void>& finished, pid_t pid) {
  std::vector<pid_t> collected;
  while (finished.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
    for (const pid_t tid : ListThreads(pid)) {
      if (tid == pid) continue;
      // Stops are reported too, and are the tracer's to see.
      siginfo_t news{};
      waitid(P_PID, tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL);
      if (news.si_pid == 0 || news.si_code == CLD_TRAPPED) continue;
      waitpid(tid, nullptr, WNOHANG | __WALL);
      collected.push_back(tid);
    }
  }
  return collected;
}

}  // namespace

ExitCollector::ExitCollector(pid_t pid) {
  collected_ = std::async(std::launch::async, CollectExitsUntil, finished_.get_future(), pid);
}

std::vector<pid_t> ExitCollector::Finish() {
  finished_.set_value();
  return collected_.get();
}

}  // namespace unspool
