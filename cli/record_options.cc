#include "cli/record_options.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/duration.h"
#include "base/status_macros.h"
#include "sampler/procfs.h"

namespace unspool {
namespace {

// The kernel's timer for the clock event goes no faster.
constexpr int64_t kHighestFrequency = 100'000;

struct TargetFlags {
  std::vector<std::string> pid_lists;
  std::optional<std::string> cgroup;
  bool everything = false;
};

absl::StatusOr<std::vector<pid_t>> ParsePids(const std::vector<std::string>& lists) {
  std::vector<pid_t> pids;
  for (const std::string& list : lists) {
    // With spaces and newlines too, as pidof and pgrep print them.
    for (const absl::string_view word :
         absl::StrSplit(list, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
      pid_t id = 0;
      if (!absl::SimpleAtoi(word, &id) || id <= 0) {
        return absl::InvalidArgumentError(absl::StrFormat("-p: '%s' is not a process ID", word));
      }
      // A thread's ID stands for its process.
      const auto pid = static_cast<pid_t>(ReadStatusNumber(id, "Tgid").value_or(id));
      if (!IsAlive(pid))
        return absl::NotFoundError(absl::StrFormat("no process %d is running", id));
      if (std::count(pids.begin(), pids.end(), pid) == 0) pids.push_back(pid);
    }
  }
  if (pids.empty()) return absl::InvalidArgumentError("-p needs a process ID");
  return pids;
}

// A folder, or a name as /proc/PID/cgroup gives it.
absl::StatusOr<std::string> FindCgroup(const std::string& name) {
  std::error_code error;
  for (const char* prefix : {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"}) {
    if (!name.empty() && std::filesystem::exists(prefix + name + "/cgroup.procs", error)) {
      return prefix + name;
    }
  }
  return absl::NotFoundError("'" + name + "' is not a cgroup; give a folder under /sys/fs/cgroup");
}

absl::StatusOr<Target> ChooseTarget(const TargetFlags& flags, bool has_command) {
  const bool chosen[] = {has_command, !flags.pid_lists.empty(), flags.cgroup.has_value(),
                         flags.everything};
  if (std::count(std::begin(chosen), std::end(chosen), true) != 1) {
    return absl::InvalidArgumentError(
        "give one thing to record: a command, -p PID, --cgroup PATH or -a; see 'unspool --help'");
  }
  Target target;
  if (flags.everything) {
    target.kind = Target::Kind::kEverything;
  } else if (flags.cgroup) {
    target.kind = Target::Kind::kCgroup;
    ASSIGN_OR_RETURN(target.cgroup, FindCgroup(*flags.cgroup));
  } else if (!has_command) {
    target.kind = Target::Kind::kProcesses;
    ASSIGN_OR_RETURN(target.pids, ParsePids(flags.pid_lists));
  }
  return target;
}

absl::Status AddTags(const std::vector<std::string>& tags, Origin& origin) {
  for (const std::string& tag : tags) {
    const size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError("--tag takes KEY=VALUE, not '" + tag + "'");
    }
    origin.tags.emplace_back(tag.substr(0, equals), tag.substr(equals + 1));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<RecordOptions>> ParseRecordOptions(Arguments arguments) {
  RecordOptions options;
  SamplingPlan& plan = options.recorder.plan;
  TargetFlags target;
  std::optional<std::string> duration;
  std::optional<std::string> delay;
  std::string event(kClockCounterName);
  std::vector<std::string> tags;

  Flags flags("record", "Samples a command, or running processes, and whatever they start.",
              "  unspool ./app --its-own-flags\n"
              "  unspool record -p 1234 -d 30s -o server.spool -o server.pb.gz\n"
              "  unspool -- diff a b");
  flags.AddCommand(options.command);
  flags.Add("-p,--pid", "PID[,PID...]", target.pid_lists, "Attach to these and their descendants");
  flags.Add("--cgroup", "PATH", target.cgroup, "Sample a control group");
  flags.AddSwitch("-a,--all", target.everything, "Sample every process of this PID namespace");
  flags.Add("-o,--output", "FILE", options.outputs,
            "Repeatable; the ending gives the format (unspool-COMMAND-TIME.spool)");
  flags.Add("-F,--frequency", "HZ", plan.frequency, "Samples in a second of CPU time (999)");
  flags.Add("-d,--duration", "DURATION", duration, "Stop sampling after this long, as 30s or 2m");
  flags.Add("--delay", "DURATION", delay, "Begin sampling after this long");
  flags.Add("-e,--event", "EVENT", event, "Also sample on cycles, page-faults, ... (cpu-clock)");
  flags.Add("--sampler", "NAME", options.recorder.sampler, "auto, bpf, perf or ptrace (auto)");
  flags.AddSwitch("--wall", plan.wall, "Record all of each thread's time, and what it waits for");
  flags.Add("--debug-dir", "DIR", options.recorder.symbols.debug_dirs,
            "Look for debug files here too; repeatable");
  flags.Add("--tag", "KEY=VALUE", tags, "Label every sample; repeatable");
  flags.AddSwitch("--as-root", options.as_root, "Under sudo, run the command as root");
  flags.AddSwitch("--open", options.open, "Open the result in the viewer");
  flags.AddSwitch("-q,--quiet", options.quiet, "Print nothing but errors");
  ASSIGN_OR_RETURN(const bool should_run, flags.Parse(arguments));
  if (!should_run) return std::nullopt;

  if (plan.frequency < 1 || plan.frequency > kHighestFrequency) {
    return absl::InvalidArgumentError(absl::StrFormat("-F takes 1 to %d", kHighestFrequency));
  }
  if (duration) {
    ASSIGN_OR_RETURN(options.duration, ParseDuration(*duration));
    if (*options.duration <= Duration()) return absl::InvalidArgumentError("-d must be above zero");
  }
  if (delay) {
    ASSIGN_OR_RETURN(options.delay, ParseDuration(*delay));
  }
  if (event != kClockCounterName) {
    ASSIGN_OR_RETURN(plan.extra_counter, Counter::Find(event));
  }
  if (std::count(options.outputs.begin(), options.outputs.end(), "-") > 0) {
    return absl::InvalidArgumentError(
        "standard output is the command's; record to a file, then use 'unspool convert FILE -o -'");
  }
  RETURN_IF_ERROR(AddTags(tags, options.recorder.origin));
  ASSIGN_OR_RETURN(plan.target, ChooseTarget(target, !options.command.empty()));
  plan.starts_at_exec = !options.command.empty() && options.delay == Duration();
  options.recorder.origin.command = options.command;
  return options;
}

}  // namespace unspool
