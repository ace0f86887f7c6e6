#include "sampler/agent/container_ids.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace unspool {
namespace {

// The unified hierarchy's, unless only the older ones are in use.
std::string ChooseCgroup(std::string_view text) {
  std::string chosen;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (chosen.size() <= 1 || (fields[0] == "0" && fields[2] != "/")) chosen = fields[2];
  }
  return chosen;
}

// The parts of a log's name, as "POD_NAMESPACE_REST", whose first two have no underscore.
std::vector<std::string> FindLog(const std::string& folder, const std::string& ending) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (!name.ends_with(ending)) continue;
    name.resize(name.size() - ending.size());
    return absl::StrSplit(name, absl::MaxSplits('_', 2));
  }
  return {};
}

}  // namespace

ContainerIds ParseCgroups(std::string_view text) {
  constexpr size_t kIdDigits = 64;
  ContainerIds ids{.cgroup = ChooseCgroup(text)};
  const bool is_kubernetes = absl::StrContains(ids.cgroup, "kubepods");
  for (absl::string_view part : absl::StrSplit(ids.cgroup, absl::ByAnyChar("/:"))) {
    if (!absl::ConsumeSuffix(&part, ".scope")) absl::ConsumeSuffix(&part, ".slice");
    // systemd puts the names of a slice's parents before its own, and writes a dash as `_`.
    const std::string last(part.substr(part.rfind('-') + 1));
    if (absl::ConsumePrefix(&part, "lxc.payload.")) {
      ids.container = std::string(part);
    } else if (last.size() == kIdDigits && std::ranges::all_of(last, absl::ascii_isxdigit)) {
      if (!absl::StrContains(part, "conmon")) ids.container = last;
    } else if (is_kubernetes && (absl::StartsWith(part, "pod") || last.starts_with("pod"))) {
      ids.pod_uid = (last.starts_with("pod") ? last : std::string(part)).substr(3);
      std::ranges::replace(ids.pod_uid, '_', '-');
    }
  }
  return ids;
}

PodNames FindPodNames(const ContainerIds& ids, const std::string& logs) {
  if (ids.pod_uid.empty()) return {};
  auto parts = FindLog(logs + "/containers", "-" + ids.container + ".log");
  if (parts.size() == 3) return {parts[0], parts[1], parts[2]};
  parts = FindLog(logs + "/pods", "_" + ids.pod_uid);
  return parts.size() == 2 ? PodNames{parts[1], parts[0]} : PodNames();
}

}  // namespace unspool
