#pragma once

#include <string>
#include <string_view>

namespace unspool {

// `text` as a JSON string: quoted, escaped, and valid UTF-8.
std::string JsonString(std::string_view text);

}  // namespace unspool
