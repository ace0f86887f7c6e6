#pragma once

#include <string_view>

#include "absl/strings/string_view.h"

namespace unspool {

// Our interfaces take std::string_view. Debian 12 builds Abseil with a view type of its own.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

}  // namespace unspool
