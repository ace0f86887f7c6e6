// What to tell someone whose file is not a profile that we read.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace unspool {

// Fails, with advice, for an empty file, a binary one, or one with a signature that we know.
absl::Status RefuseKnownNonProfile(std::string_view bytes);

absl::Status UnknownFormatError();

}  // namespace unspool
