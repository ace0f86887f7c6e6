#include "sampler/ptrace/mapping_watch.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "sampler/procfs.h"

namespace unspool {
namespace {

const Mapping* FindMapping(const std::vector<Mapping>& mappings, VirtualAddress address) {
  const auto found = std::partition_point(mappings.begin(), mappings.end(),
                                          [&](const Mapping& m) { return m.range.end <= address; });
  return found != mappings.end() && found->range.Contains(address) ? &*found : nullptr;
}

bool ListsMapping(const std::vector<Mapping>& mappings, const Mapping& mapping) {
  const Mapping* found = FindMapping(mappings, mapping.range.start);
  return found != nullptr && *found == mapping;
}

}  // namespace

const Mapping* MappingWatch::Find(VirtualAddress address) const {
  return FindMapping(mappings_, address);
}

bool MappingWatch::MayHaveChanged() {
  if (!stat_.valid())
    stat_ = UniqueFd(open(ProcessPath(pid_, "stat").c_str(), O_RDONLY | O_CLOEXEC));
  RereadFile(stat_.get(), text_);
  const std::optional<TaskStat> stat = ParseTaskStat(text_);
  return !stat || std::exchange(page_faults_, stat->page_faults) != stat->page_faults;
}

bool MappingWatch::Refresh(pid_t tid, std::vector<Mapping>& added) {
  std::vector<Mapping> now = ReadMaps(pid_, tid);
  if (now.empty()) return false;  // It is exiting.
  for (const Mapping& mapping : now) {
    if (mapping.executable && !ListsMapping(mappings_, mapping)) added.push_back(mapping);
  }
  const bool lost_a_file = std::any_of(mappings_.begin(), mappings_.end(), [&](const Mapping& old) {
    return old.executable && old.is_file() && !ListsMapping(now, old);
  });
  mappings_ = std::move(now);
  return lost_a_file;
}

}  // namespace unspool
