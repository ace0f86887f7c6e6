// Values that a file may give with fractions, and the model holds as whole numbers.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "formats/read_profile.h"

namespace unspool {

// Holds any int64_t exactly.
using Amount = long double;

// A decimal number with an optional sign, fraction and exponent, and nothing else.
std::optional<Amount> ParseAmount(std::string_view text);

// The nearest int64_t.
int64_t RoundAmount(Amount amount);

// Sets every type's values from its column of `amounts`. The types share one unit. If there are
// fractions, times become nanoseconds, and anything else thousandths, millionths or billionths.
absl::Status StoreAmounts(std::span<const std::vector<Amount>> amounts, LoadedProfile& loaded);

}  // namespace unspool
