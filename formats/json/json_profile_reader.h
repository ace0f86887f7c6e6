#pragma once

#include "formats/read_profile.h"

namespace unspool {

// Parses the text once, and tells the formats apart by their members.
absl::StatusOr<LoadedProfile> ReadJsonProfile(std::string_view text);

}  // namespace unspool
