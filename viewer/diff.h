// How costs changed from one profile to another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "viewer/top.h"

namespace unspool {

struct DiffSide {
  Top top;
  // How many samples the values rest on, where they were found by counting samples.
  std::optional<int64_t> sample_count;
};

struct DiffOptions {
  int64_t Compared(Cost cost) const { return by_total ? cost.total : cost.self; }

  bool raw = false;       // Compare values, not shares.
  bool by_total = false;  // Compare total cost, not self.
  std::optional<double> fail_above;
};

struct DiffRow {
  std::string name;
  Cost before;
  Cost after;
  // Of the cost that is compared, in percentage points and in the type's unit.
  double points = 0;
  int64_t change = 0;
  // Whether chance could explain the change that is compared. Unknown without sample counts.
  std::optional<bool> within_noise;
  // Its share grew by more than `fail_above` points, and beyond noise.
  bool regressed = false;
};

// A row for each name on either side, biggest change first.
std::vector<DiffRow> CompareCosts(const DiffSide& before, const DiffSide& after,
                                  const DiffOptions& options);

}  // namespace unspool
