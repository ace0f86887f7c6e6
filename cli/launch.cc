#include "cli/launch.h"

#include <fcntl.h>

#include "base/status_macros.h"
#include "base/text.h"
#include "cli/console.h"

namespace unspool {

void FillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

absl::Status LaunchCommand(Command& command) {
  RETURN_IF_ERROR(command.Run());
  // So that the far end of a pipe learns when the command closes its own end.
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(nothing.get(), stream);
  return absl::OkStatus();
}

int ReportLaunchFailure(const absl::Status& failure, int own_failure) {
  constexpr int kNotRunnable = 126;
  constexpr int kNotFound = 127;
  Warn(ToStd(failure.message()));
  return absl::IsNotFound(failure)           ? kNotFound
         : absl::IsPermissionDenied(failure) ? kNotRunnable
                                             : own_failure;
}

}  // namespace unspool
