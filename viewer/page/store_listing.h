#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace unspool {

// The processes of a store's range, with their labels and their CPU time in a few hundred bins, as
// web/src/data/store.ts reads them. A range of over ten minutes is read from the summaries alone,
// and so is widened to their steps.
absl::StatusOr<std::string> ListingColumns(const std::string& folder, int64_t from_unix_ns,
                                           int64_t to_unix_ns);

}  // namespace unspool
