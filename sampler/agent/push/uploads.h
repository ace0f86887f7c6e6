#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/profile.h"
#include "sampler/agent/push/options.h"

namespace unspool {

// One profile of one series.
struct Upload {
  std::map<std::string, std::string> labels;
  int64_t time_unix_ns = 0;
  std::string pprof;  // Gzipped.
};

// Pyroscope's defaults. Parca's are looser.
struct UploadLimits {
  size_t samples = 16'000;
  size_t plain_bytes = 4 << 20;
};

// A window of a store, as a series for each set of process labels: `process_cpu`, and `wall` by
// state. A series is split until its parts are within the limits, or hold one stack each.
std::vector<Upload> PrepareUploads(Profile window, bool sends_commands, UploadLimits limits = {});

// What follows the server's URL, and the JSON to post there.
std::string_view PushRoute(PushOptions::Server server);
std::string PushBody(PushOptions::Server server, const Upload& upload);

}  // namespace unspool
