#include "viewer/profile_pair.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "formats/merge.h"
#include "formats/read_profile.h"
#include "formats/units.h"

namespace unspool {
namespace {

// Names the sample counts of a side that holds anything but CPU time. Its samples weigh unequally,
// so the counts cannot stand in for it. All zeros say that the side is exact.
constexpr char kCountSuffix[] = ".count";

// For each of the profile's samples, how many were taken. Nothing if the type's values are exact.
std::optional<std::vector<int64_t>> SamplesBehind(const Profile& profile, TypeId type) {
  const std::optional<TypeId> counts = CountingType(profile, type);
  if (!counts) return std::nullopt;
  std::vector<int64_t> values = profile.samples.values[*counts];
  if (std::ranges::any_of(values, [](int64_t value) { return value < 0; })) return std::nullopt;
  // In a recording, a sample of another event stands for a period's worth of that event.
  if (!profile.origin.sampler.empty() && profile.types[*counts].name != kSamplesType) {
    for (int64_t& value : values) value = value > 0;
  }
  return values;
}

std::optional<int64_t> CountSamplesBehind(const Profile& profile, TypeId type) {
  const std::optional<std::vector<int64_t>> counts = SamplesBehind(profile, type);
  if (!counts) return std::nullopt;
  const int64_t sum = std::accumulate(counts->begin(), counts->end(), int64_t{0});
  return sum > 0 ? std::optional(sum) : std::nullopt;
}

// model/like_types.ts is the same rule in the page.
absl::StatusOr<std::pair<TypeId, TypeId>> LikeTypes(const Profile& before, const Profile& after) {
  const std::string& before_name = before.types[before.default_type].name;
  const std::string& after_name = after.types[after.default_type].name;
  if (const auto same = before.FindType(after_name)) return std::pair(*same, after.default_type);
  if (const auto same = after.FindType(before_name)) return std::pair(before.default_type, *same);
  const std::optional<TypeId> before_counts = CountingType(before, before.default_type);
  const std::optional<TypeId> after_counts = CountingType(after, after.default_type);
  if (before_counts && after_counts) return std::pair(*before_counts, *after_counts);
  // speedscope does not say what its weights measure.
  if ((before_name == "weight" || after_name == "weight") &&
      NanosecondsPer(before.types[before.default_type].unit) &&
      NanosecondsPer(after.types[after.default_type].unit)) {
    return std::pair(before.default_type, after.default_type);
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("cannot compare %s with %s; choose a type that both files have with --type",
                      before_name, after_name));
}

// Leaves `profile` the types `before` and `after`, with the values of `type` in the one named, and
// a type for the samples behind them, unless a reader would assume as much.
ProfilePair::Side KeepAsSide(std::string_view side, TypeId type, Profile& profile) {
  const std::optional<int64_t> sample_count = CountSamplesBehind(profile, type);
  std::optional<std::vector<int64_t>> counts = SamplesBehind(profile, type);
  const char* const suffix =
      counts && SampleCountsOf(profile, type) ? kSamplesSuffix : kCountSuffix;
  const std::string unit = profile.types[type].unit;
  std::vector<int64_t> values = std::move(profile.samples.values[type]);
  const bool needs_counts = unit == kCountUnit ? counts != values : counts.has_value();
  profile.types = {};
  profile.samples.values = {};
  const TypeId before = profile.AddType({std::string(kBeforeType), unit});
  profile.default_type = profile.AddType({std::string(kAfterType), unit});
  const TypeId kept = side == kBeforeType ? before : profile.default_type;
  profile.samples.values[kept] = std::move(values);
  if (needs_counts) {
    const TypeId counting = profile.AddType({std::string(side) + suffix, kCountUnit});
    if (counts) profile.samples.values[counting] = *std::move(counts);
  }
  // Two runs have no time axis in common.
  std::ranges::fill(profile.samples.time, kNoTime);
  profile.origin = {.command = profile.origin.command};
  return {kept, sample_count};
}

}  // namespace

std::optional<TypeId> CountingType(const Profile& profile, TypeId type) {
  if (const std::optional<TypeId> counts = SampleCountsOf(profile, type)) return counts;
  const std::string& name = profile.types[type].name;
  if (name == kBeforeType || name == kAfterType) {
    if (const std::optional<TypeId> counts = profile.FindType(name + kCountSuffix)) return counts;
  }
  if (name.ends_with(".period")) return profile.FindType(name.substr(0, name.rfind('.')));
  if (name == "wall" && !profile.origin.sampler.empty()) return type;
  if (name == "wall") return profile.FindType("sample");  // As Node's pprof writer has it.
  const bool is_exact = name.ends_with("_objects") || name == "calls" || name == "contentions";
  return profile.types[type].unit == kCountUnit && !is_exact ? std::optional(type) : std::nullopt;
}

absl::StatusOr<ProfilePair> ProfilePair::Join(Profile before, Profile after) {
  ASSIGN_OR_RETURN(const auto types, LikeTypes(before, after));
  ProfilePair pair;
  const bool is_one_type = before.types[types.first].name == after.types[types.second].name;
  const SampleType& type = after.types[types.second];
  pair.type_name = is_one_type ? type.name : NanosecondsPer(type.unit) ? "time" : kSamplesType;
  pair.before = KeepAsSide(kBeforeType, types.first, before);
  pair.after = KeepAsSide(kAfterType, types.second, after);
  std::vector<Profile> sides;
  sides.push_back(std::move(after));
  sides.push_back(std::move(before));
  ASSIGN_OR_RETURN(pair.profile, MergeProfiles(std::move(sides)));
  return pair;
}

absl::StatusOr<ProfilePair> ProfilePair::FromTwoCounts(Profile profile) {
  const std::optional<TypeId> before = profile.FindType(kBeforeType);
  const std::optional<TypeId> after = profile.FindType(kAfterType);
  if (!before || !after) {
    return absl::InvalidArgumentError(
        "diff takes two files, BEFORE and AFTER, or one that has two counts a line");
  }
  const Side before_side = {*before, CountSamplesBehind(profile, *before)};
  const Side after_side = {*after, CountSamplesBehind(profile, *after)};
  profile.default_type = *after;
  const std::string& unit = profile.types[*after].unit;
  const char* name = CountingType(profile, *after) == after ? kSamplesType
                     : NanosecondsPer(unit)                 ? "time"
                                                            : "value";
  return ProfilePair{std::move(profile), name, before_side, after_side};
}

}  // namespace unspool
