// V8 has one set of counts. A session that uses its profiler resets them, and turns them off as it
// leaves, so a process that gathers coverage for itself must be left alone.
#pragma once

#include "absl/status/status.h"
#include "sampler/inspector/web_socket.h"

namespace unspool::inspector {

absl::Status OwnCoverageError();

// Asks a process on a new connection.
absl::Status CheckNoOwnCoverage(WebSocket& socket);

}  // namespace unspool::inspector
