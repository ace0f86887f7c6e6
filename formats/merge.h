#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "formats/profile.h"

namespace unspool {

// All the samples of one or more profiles. Types are matched by name, and a profile that lacks one
// adds zeros to it. Profiles that say when they started keep their places in time. It is an error
// if a profile shares no type with those before it, or measures one in a unit that does not
// convert.
absl::StatusOr<Profile> MergeProfiles(std::vector<Profile> profiles);

}  // namespace unspool
