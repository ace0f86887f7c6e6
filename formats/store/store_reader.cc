#include "formats/store/store_reader.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "formats/merge.h"
#include "formats/prune.h"
#include "formats/spool/spool_reader.h"
#include "formats/store/summary.h"

namespace unspool {
namespace {

constexpr size_t kMostTimedSamples = 2'000'000;
constexpr int64_t kSummaryStepNs = std::chrono::nanoseconds(kSummaryStep).count();

// Keeps the samples of a range, and starts the profile there if that is later.
void KeepRange(int64_t from_unix_ns, int64_t to_unix_ns, Profile& profile) {
  Origin& origin = profile.origin;
  const int64_t from = std::max<int64_t>(from_unix_ns - origin.start_unix_ns, 0);
  const int64_t to = to_unix_ns - origin.start_unix_ns;
  if (from == 0 && to > origin.duration_ns) return;
  const Samples all = std::exchange(profile.samples, {});
  profile.samples.values.resize(profile.types.size());
  for (size_t i = 0; i < all.size(); ++i) {
    SampleRow row = all.Row(i);
    if (row.time < from || row.time >= to) continue;
    row.time -= from;
    const size_t kept = profile.samples.Add(row);
    for (const TypeId type : profile.types.ids()) {
      profile.samples.values[type][kept] = all.values[type][i];
    }
  }
  origin.start_unix_ns += from;
  origin.duration_ns = std::max<int64_t>(std::min(origin.duration_ns, to) - from, 0);
}

void CoarsenTimes(int64_t step, Profile& profile) {
  const Samples all = std::exchange(profile.samples, {});
  profile.samples.values.resize(profile.types.size());
  absl::flat_hash_map<std::tuple<StackId, ThreadId, LabelSetId, int64_t, StackEnd>, uint32_t> rows;
  for (size_t i = 0; i < all.size(); ++i) {
    SampleRow row = all.Row(i);
    row.time -= row.time % step;
    const auto [entry, is_new] = rows.try_emplace(
        {row.stack, row.thread, row.labels, row.time, row.end}, profile.samples.size());
    if (is_new) profile.samples.Add(row);
    for (const TypeId type : profile.types.ids()) {
      profile.samples.values[type][entry->second] += all.values[type][i];
    }
  }
}

class StoreReader {
 public:
  explicit StoreReader(const StoreReading& reading)
      : reading_(reading),
        from_(reading.from_unix_ns -
              (reading.summaries ? reading.from_unix_ns % kSummaryStepNs : 0)) {}

  absl::Status Add(const StoredSegment& segment) {
    constexpr int64_t kLongest = std::chrono::nanoseconds(2 * kLongestSegment).count();
    if (segment.start_unix_ns >= reading_.to_unix_ns || segment.start_unix_ns + kLongest < from_) {
      return absl::OkStatus();
    }
    std::optional<Profile> profile = Read(segment);
    if (!profile) return absl::OkStatus();
    const size_t read_count = profile->samples.size();
    KeepRange(from_, reading_.to_unix_ns, *profile);
    if (profile->samples.size() == 0 && profile->origin.duration_ns == 0) return absl::OkStatus();
    if (reading_.narrow) RETURN_IF_ERROR(reading_.narrow(*profile));
    if (profile->samples.size() < read_count) DropUnreached(*profile);
    RETURN_IF_ERROR(merger_.Add(*profile));
    BoundMemory();
    return absl::OkStatus();
  }

  LoadedProfile Finish() {
    Profile& profile = merger_.result();
    if (profile.types.empty()) {
      if (!reading_.summaries) profile.AddType({"samples", "count"});
      profile.default_type = profile.AddType({"cpu", "nanoseconds"});
      profile.origin.start_unix_ns = std::max<int64_t>(from_, 1);
    }
    return {std::move(profile), "store", std::move(warnings_)};
  }

 private:
  std::optional<Profile> Read(const StoredSegment& segment) {
    if (segment.has_summary && (reading_.summaries || segment.start_unix_ns < from_)) {
      absl::StatusOr<Profile> summary = ReadSegmentFile(segment.summary_path());
      if (summary.ok() && !summary->origin.unfinished) {
        if (summary->origin.start_unix_ns + summary->origin.duration_ns < from_)
          return std::nullopt;
        if (reading_.summaries) return *std::move(summary);
      }
    }
    absl::StatusOr<Profile> profile = ReadSegmentFile(segment.path());
    // Retention may have taken it since the listing, and the newest has no contents for a moment.
    if (absl::IsNotFound(profile.status()) || segment.bytes == 0) return std::nullopt;
    if (!profile.ok()) {
      Warn(segment, std::string(profile.status().message()) + "; it is left out");
      return std::nullopt;
    }
    if (std::exchange(profile->origin.unfinished, false)) {
      // The last notice tells why. A segment that is live, or was killed, is merely cut short.
      std::vector<std::string>& notices = profile->origin.notices;
      if (notices.back().find("damaged") != std::string::npos) Warn(segment, notices.back());
      notices.pop_back();
    }
    if (reading_.summaries) return Summarize(*profile);
    const auto is_unnamed = [](const Frame& frame) { return !frame.function.valid(); };
    if (reading_.name && std::ranges::any_of(profile->frames, is_unnamed)) reading_.name(*profile);
    return *std::move(profile);
  }

  void Warn(const StoredSegment& segment, const std::string& problem) {
    warnings_.push_back(absl::StrFormat("%s: %s", Basename(segment.path()), problem));
  }

  void BoundMemory() {
    Profile& profile = merger_.result();
    if (profile.samples.size() <= most_samples_) return;
    step_ = std::min(4 * step_, INT64_MAX / 8);
    CoarsenTimes(step_, profile);
    most_samples_ = std::max(most_samples_, 2 * profile.samples.size());
  }

  const StoreReading& reading_;
  const int64_t from_;
  ProfileMerger merger_;
  std::vector<std::string> warnings_;
  size_t most_samples_ = kMostTimedSamples;
  int64_t step_ = kSummaryStepNs / 4;
};

}  // namespace

absl::StatusOr<Profile> ReadSegmentFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const ByteSpan span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!IsSpool(span)) return absl::DataLossError("its header is damaged");
  ASSIGN_OR_RETURN(Profile profile, ReadSpool(span));
  const Origin& origin = profile.origin;
  if (std::min(origin.start_unix_ns, origin.duration_ns) < 0 ||
      std::max(origin.start_unix_ns, origin.duration_ns) > INT64_MAX / 2) {
    return absl::DataLossError("its times are out of range");
  }
  return profile;
}

absl::StatusOr<LoadedProfile> ReadStore(const std::string& folder, const StoreReading& reading) {
  RETURN_IF_ERROR(CheckStore(folder));
  ASSIGN_OR_RETURN(const std::vector<StoredSegment> segments, ListSegments(folder));
  StoreReader reader(reading);
  for (const StoredSegment& segment : segments) RETURN_IF_ERROR(reader.Add(segment));
  return reader.Finish();
}

}  // namespace unspool
