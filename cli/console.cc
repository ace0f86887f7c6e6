#include "cli/console.h"

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/file.h"
#include "base/terminal.h"

namespace unspool {

void Warn(std::string_view message) {
  std::fprintf(stderr, "unspool: %s\n", Printable(message).c_str());
}

absl::Status Print(std::string_view text) {
  std::signal(SIGPIPE, SIG_IGN);
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  return written || errno == EPIPE ? absl::OkStatus()
                                   : ErrnoError("cannot write to standard output");
}

}  // namespace unspool
