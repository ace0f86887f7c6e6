// What the readers of names share.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "absl/strings/ascii.h"

namespace unspool {

using Words = std::initializer_list<std::string_view>;

inline constexpr size_t kNowhere = std::string_view::npos;
inline constexpr std::string_view kDigits = "0123456789";

// Bytes beyond ASCII are taken for letters.
inline bool IsWordByte(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

inline bool IsNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == kNowhere;
}

inline bool IsHexNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == kNowhere;
}

inline bool StartsUpper(std::string_view text) {
  return !text.empty() && absl::ascii_isupper(text.front());
}

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != kNowhere;
}

inline bool IsAnyOf(std::string_view text, Words words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

inline bool StartsWithAny(std::string_view text, Words prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto p) { return text.starts_with(p); });
}

inline bool EndsWithAny(std::string_view text, Words suffixes) {
  return std::any_of(suffixes.begin(), suffixes.end(), [&](auto s) { return text.ends_with(s); });
}

inline bool ContainsAny(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto p) { return Contains(text, p); });
}

// The text before the first of `stops`, or all of it.
inline std::string_view UpTo(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

// The text after the last `marker`; empty if there is none.
inline std::string_view After(std::string_view text, std::string_view marker) {
  const size_t at = text.rfind(marker);
  return text.substr(at == kNowhere ? text.size() : at + marker.size());
}

}  // namespace unspool
