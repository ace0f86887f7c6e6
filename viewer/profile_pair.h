#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "formats/profile.h"

namespace unspool {

// The type that counts the samples from which `type` was estimated, which may be `type` itself.
std::optional<TypeId> CountingType(const Profile& profile, TypeId type);

// Two profiles as one, whose types are `before` and `after`, as a two-count file's are. Further
// types keep the sample counts, so that a pair that was saved gets the same verdict.
struct ProfilePair {
  struct Side {
    TypeId type;
    // How many samples its values rest on. Nothing if they are exact, as bytes or calls are.
    std::optional<int64_t> sample_count;
  };

  // Pairs a default type with the other side's type of that name. Failing that, as when two tools
  // wrote the files, it pairs their counts of samples.
  static absl::StatusOr<ProfilePair> Join(Profile before, Profile after);
  static absl::StatusOr<ProfilePair> FromTwoCounts(Profile profile);

  Profile profile;
  std::string type_name;  // What both sides measure.
  Side before;
  Side after;
};

}  // namespace unspool
