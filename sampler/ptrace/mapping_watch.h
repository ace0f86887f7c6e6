#pragma once

#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "sampler/event.h"

namespace unspool {

// Follows one process's mappings without perf events, by reading /proc again when they may have
// changed. New code cannot run without a page fault, so a steady fault count means no change.
class MappingWatch {
 public:
  explicit MappingWatch(pid_t pid) : pid_(pid) {}

  // As last read; executable or not.
  const Mapping* Find(VirtualAddress address) const;

  bool MayHaveChanged();
  // Appends the executable mappings that are new, and returns whether a file's has gone.
  bool Refresh(pid_t tid, std::vector<Mapping>& added);

 private:
  pid_t pid_;
  UniqueFd stat_;
  std::string text_;
  uint64_t page_faults_ = 0;
  std::vector<Mapping> mappings_;
};

}  // namespace unspool
