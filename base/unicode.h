#pragma once

#include <boost/nowide/utf/convert.hpp>
#include <string>
#include <string_view>

namespace unspool {

// From UTF-16 or UTF-32. What is no character becomes U+FFFD.
template <typename Unit>
std::string ToUtf8(std::basic_string_view<Unit> text) {
  return boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size());
}

}  // namespace unspool
