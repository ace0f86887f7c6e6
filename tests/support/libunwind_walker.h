#pragma once

#include <memory>
#include <vector>

#include "tests/support/stepped_process.h"

namespace unspool {

// libunwind's remote unwinder at its best: it reads the sample's copy of the stack, and caches its
// rules and the pages of the binaries. The process must stay alive. One walks at a time.
class LibunwindWalker {
 public:
  explicit LibunwindWalker(pid_t pid);
  ~LibunwindWalker();

  // Each frame's program counter, innermost first. False unless it reached an outermost frame.
  bool Walk(const StackSample& sample, std::vector<VirtualAddress>& counters);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace unspool
