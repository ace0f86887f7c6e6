// Standard output and standard error of the subcommands that report.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace unspool {

// One line on standard error.
void Warn(std::string_view message);

// It is no error if the reader has gone, as `head` does.
absl::Status Print(std::string_view text);

}  // namespace unspool
