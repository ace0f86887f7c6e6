#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/flags.h"
#include "sampler/heap/heap_shim.h"
#include "sampler/recorder.h"

namespace unspool {

struct RecordOptions {
  // All but what is known only once the command is forked and the files are open.
  RecorderOptions recorder;
  std::vector<std::string> command;  // Empty when attaching.
  std::vector<std::string> outputs;
  std::optional<Duration> duration;
  Duration delay{};
  uint64_t heap_interval = kUsualHeapInterval;  // Bytes.
  bool as_root = false;
  bool open = false;
  bool quiet = false;
};

// None once it has printed the help that was asked for.
absl::StatusOr<std::optional<RecordOptions>> ParseRecordOptions(Arguments arguments);

}  // namespace unspool
