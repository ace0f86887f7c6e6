#include "viewer/diff.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "viewer/figures.h"

namespace unspool {
namespace {

// The chance that two profiles of one program show any change beyond noise.
constexpr double kFalseAlarmRate = 0.01;
// With fewer samples on both sides together, the test below does not hold, and nothing is proven.
constexpr double kFewestTestable = 8;

// A row's samples, and all of them, on each side.
struct Counts {
  bool IsTestable() const { return before + after >= kFewestTestable; }

  // The pooled z-test of two proportions.
  double ShareDeviations() const {
    const double pooled = (before + after) / (all_before + all_after);
    const double variance = pooled * (1 - pooled) * (1 / all_before + 1 / all_after);
    return variance > 0 ? (after / all_after - before / all_before) / std::sqrt(variance) : 0;
  }

  double before, all_before, after, all_after;
};

class NoiseTest {
 public:
  NoiseTest(const DiffSide& before, const DiffSide& after, const DiffOptions& options,
            const std::vector<DiffRow>& rows)
      : before_(before), after_(after), options_(options) {
    // Among many functions, some are bound to stray far by chance: Bonferroni's correction.
    const auto tests =
        std::ranges::count_if(rows, [&](auto& r) { return CountsOf(r).IsTestable(); });
    chance_limit_ = kFalseAlarmRate / std::max<double>(tests, 1);
  }

  bool ShareIsNoise(const DiffRow& row) const {
    return IsNoise(row, CountsOf(row).ShareDeviations());
  }

  // Each side's count is Poisson, and each of its samples stands for an equal amount.
  bool ValueIsNoise(const DiffRow& row) const {
    const Counts counts = CountsOf(row);
    const double variance = counts.before * std::pow(before_.top.magnitude / counts.all_before, 2) +
                            counts.after * std::pow(after_.top.magnitude / counts.all_after, 2);
    return IsNoise(row, variance > 0 ? row.change / std::sqrt(variance) : 0);
  }

 private:
  Counts CountsOf(const DiffRow& row) const {
    const double all_before = before_.sample_count.value_or(0);
    const double all_after = after_.sample_count.value_or(0);
    return {options_.Compared(row.before) * all_before / before_.top.magnitude, all_before,
            options_.Compared(row.after) * all_after / after_.top.magnitude, all_after};
  }

  bool IsNoise(const DiffRow& row, double deviations) const {
    const double chance = std::erfc(std::abs(deviations) / std::sqrt(2.0));
    return !CountsOf(row).IsTestable() || chance > chance_limit_;
  }

  const DiffSide& before_;
  const DiffSide& after_;
  const DiffOptions& options_;
  double chance_limit_ = 0;
};

std::vector<DiffRow> MatchByName(const Top& before, const Top& after) {
  std::vector<DiffRow> rows;
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (const TopRow& row : before.rows) {
    positions[row.name] = rows.size();
    rows.push_back({row.name, row.cost});
  }
  for (const TopRow& row : after.rows) {
    const auto [entry, is_new] = positions.try_emplace(row.name, rows.size());
    if (is_new) rows.push_back({row.name});
    rows[entry->second].after = row.cost;
  }
  return rows;
}

}  // namespace

std::vector<DiffRow> CompareCosts(const DiffSide& before, const DiffSide& after,
                                  const DiffOptions& options) {
  std::vector<DiffRow> rows = MatchByName(before.top, after.top);
  std::optional<NoiseTest> noise;
  if (before.sample_count > 0 && after.sample_count > 0 && before.top.magnitude > 0 &&
      after.top.magnitude > 0) {
    noise.emplace(before, after, options, rows);
  }
  for (DiffRow& row : rows) {
    const int64_t was = options.Compared(row.before);
    const int64_t is = options.Compared(row.after);
    row.points = Percent(is, after.top.magnitude) - Percent(was, before.top.magnitude);
    if (__builtin_sub_overflow(is, was, &row.change) || row.change == INT64_MIN) {
      row.change = is > was ? INT64_MAX : -INT64_MAX;
    }
    if (noise) row.within_noise = options.raw ? noise->ValueIsNoise(row) : noise->ShareIsNoise(row);
    constexpr double kRoundingError = 1e-9;
    row.regressed = options.fail_above && row.points > *options.fail_above + kRoundingError &&
                    !(noise && noise->ShareIsNoise(row));
  }
  const auto rank = [&](const DiffRow& row) {
    // Rounded, so that a gain and the equal loss tie, and the gain comes first.
    const double change = options.raw ? row.change : std::round(row.points * 1e9);
    return std::tuple(-std::abs(change), -change, std::string_view(row.name));
  };
  std::ranges::sort(rows, {}, rank);
  return rows;
}

}  // namespace unspool
