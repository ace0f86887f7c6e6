#pragma once

#include "absl/status/statusor.h"
#include "cli/flags.h"

namespace unspool {

// Each takes the words after its name and returns the exit status. An error is printed by main().
absl::StatusOr<int> RunRecord(Arguments arguments);
absl::StatusOr<int> RunDoctor(Arguments arguments);

}  // namespace unspool
