#include "base/duration.h"

#include "absl/strings/str_format.h"
#include "absl/time/time.h"

namespace unspool {

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  // Times are nanoseconds in 64 bits, and one of these gets added to them.
  constexpr absl::Duration kLongest = absl::Hours(100 * 365 * 24);
  std::string spelled(text);
  const bool is_days =
      spelled.ends_with('d') && spelled.find_first_not_of("0123456789.") == spelled.size() - 1;
  if (is_days) spelled.back() = 'h';
  if (!spelled.empty() && spelled.find_first_not_of("0123456789.") == std::string::npos)
    spelled += 's';
  absl::Duration duration;
  if (!absl::ParseDuration(spelled, &duration) || duration < absl::ZeroDuration() ||
      (duration *= is_days ? 24 : 1) > kLongest) {
    return absl::InvalidArgumentError(
        absl::StrFormat("'%s' is not a duration; write it as 500ms, 30s, 2m, 1h30m or 7d", text));
  }
  return absl::ToChronoNanoseconds(duration);
}

}  // namespace unspool
