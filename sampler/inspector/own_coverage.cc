#include "sampler/inspector/own_coverage.h"

#include <poll.h>

#include "base/status_macros.h"
#include "formats/json/json.h"

namespace unspool::inspector {

absl::Status OwnCoverageError() {
  return absl::FailedPreconditionError(
      "it has NODE_V8_COVERAGE set, as under c8, and inspecting it would spoil its counts and "
      "ours");
}

absl::Status CheckNoOwnCoverage(WebSocket& socket) {
  socket.Send(R"({"id":1,"method":"Runtime.evaluate","params":{"silent":true,)"
              R"("expression":"process.env.NODE_V8_COVERAGE || ''"}})");
  for (const Time deadline = Clock::now() + std::chrono::seconds(10); Clock::now() < deadline;) {
    ASSIGN_OR_RETURN(const std::optional<std::string> message, socket.Receive());
    if (!message) {
      pollfd watched = {.fd = socket.fd(), .events = POLLIN};
      poll(&watched, 1, 100);
      continue;
    }
    const JsonDocument reply = JsonDocument::Parse(*message).value_or(JsonDocument());
    if (reply.root()["id"].IntegerOr(0) != 1) continue;
    return reply.root()["result"]["result"]["value"].Text().empty() ? absl::OkStatus()
                                                                    : OwnCoverageError();
  }
  return absl::DeadlineExceededError("it is stopped or in a long native call, and did not answer");
}

}  // namespace unspool::inspector
