#include "sampler/ptrace/traced_process.h"

#include <utility>

#include "sampler/procfs.h"
#include "sampler/x86_64_saved_registers.h"

namespace unspool {

SampleEvent TracedProcess::Capture(pid_t tid, const user_regs_struct& registers,
                                   StackReader& reader) {
  SampleEvent sample;
  SetUserRegisters(registers, sample);
  ReadNameOnce();
  const Mapping* code = mappings_.Find(sample.registers.pc());
  const bool is_out_of_date =
      code == nullptr || !code->executable || mappings_.Find(sample.registers.sp()) == nullptr;
  // A young process is still loading libraries, and may be gone before we could read them later.
  constexpr int64_t kEarlyCaptures = 4;
  const bool is_young = ++captures_ <= kEarlyCaptures;
  read_while_stopped_ = is_out_of_date || unmaps_files_ || is_young;
  if (read_while_stopped_ && (mappings_.MayHaveChanged() || is_out_of_date)) {
    unmaps_files_ |= mappings_.Refresh(tid, added_);
  }
  const ProcessMemory memory(tid);
  reader.Read({memory, mappings_, registers.fs_base, blind_copy_}, sample);
  return sample;
}

void TracedProcess::Update(pid_t tid, Time time, std::vector<Event>& events) {
  ReadNameOnce();
  read_while_stopped_ = false;
  Describe(tid, time, events);
}

void TracedProcess::ReadNameOnce() {
  if (!is_announced_) name_ = ReadTaskStat(ProcessPath(pid_, "stat")).value_or(TaskStat{}).name;
}

bool TracedProcess::Describe(pid_t tid, Time time, std::vector<Event>& events) {
  bool is_sound = true;
  if (!read_while_stopped_ && mappings_.MayHaveChanged()) {
    const Time start = Clock::now();
    is_sound = !mappings_.Refresh(tid, added_);
    unmaps_files_ = !is_sound;
    // The reading holds a lock that the process needs to map memory.
    rested_at_ = start + 3 * (Clock::now() - start);
  }
  if (!std::exchange(is_announced_, true)) events.push_back({time, pid_, pid_, ExecEvent{name_}});
  for (Mapping& mapping : added_) events.push_back({time, pid_, tid, std::move(mapping)});
  added_.clear();
  return is_sound;
}

}  // namespace unspool
