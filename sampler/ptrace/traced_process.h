#pragma once

#include <sys/user.h>

#include <optional>
#include <vector>

#include "sampler/ptrace/mapping_watch.h"
#include "sampler/ptrace/python_walker.h"
#include "sampler/ptrace/x86_64_stack_reader.h"
#include "unwind/runtimes/python/layout.h"

namespace unspool {

// Turns the stops of one process, between two execs, into events. Nothing is said of a process
// until its first sample, so one that is never sampled costs no reading.
//
// Reading the mappings is slow, so as a rule it waits until the thread runs again. That is sound
// while no file is unmapped. Once one is, they are read during each stop.
class TracedProcess {
 public:
  explicit TracedProcess(pid_t pid) : pid_(pid), mappings_(pid) {}

  void set_blind_copy(uint64_t bytes) { blind_copy_ = bytes; }
  const std::optional<python_process>& python() const { return python_; }
  void set_python(const std::optional<python_process>& python) { python_ = python; }
  PythonWalker::PassedStates& python_states() { return python_states_; }
  // When our last reading of its mappings will have been paid for.
  Time rested_at() const { return rested_at_; }

  // While the thread is stopped.
  SampleEvent Capture(pid_t tid, const user_regs_struct& registers, StackReader& reader);
  // After it runs again: appends what the sample depends on. Returns false if the mappings changed
  // under the sample, which must then be dropped.
  bool Describe(pid_t tid, Time time, std::vector<Event>& events);
  // As Describe(), with no sample.
  void Update(pid_t tid, Time time, std::vector<Event>& events);
  // In its place, where perf events describe the process.
  void SkipDescription() {
    is_announced_ = true;
    unmaps_files_ = false;
    added_.clear();
  }

 private:
  void ReadNameOnce();

  pid_t pid_;
  MappingWatch mappings_;
  std::vector<Mapping> added_;  // Not yet described.
  std::string name_;
  bool is_announced_ = false;
  int64_t captures_ = 0;
  bool unmaps_files_ = false;
  bool read_while_stopped_ = false;
  uint64_t blind_copy_ = kFirstBlindCopy;
  Time rested_at_;
  std::optional<python_process> python_;
  PythonWalker::PassedStates python_states_;
};

}  // namespace unspool
