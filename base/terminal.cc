#include "base/terminal.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <cwctype>

#include "absl/strings/str_format.h"

namespace unspool {
namespace {

struct Character {
  size_t size = 1;  // Bytes.
  int width = -1;   // Columns; -1 if it is not to be shown.
};

bool ReordersText(wchar_t code) {
  return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

Character FirstCharacter(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return {1, 1};
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t outer = uselocale(kUtf8);
  wchar_t code = 0;
  std::mbstate_t state{};
  const size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
  Character character;
  if (size > 0 && size <= text.size() && std::iswcntrl(code) == 0 && !ReordersText(code)) {
    character = {size, wcwidth(code) < 0 ? 1 : wcwidth(code)};  // Newer than libc's tables.
  }
  uselocale(outer);
  return character;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    if (character.width < 0) {
      absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(text[0]));
    } else {
      shown += text.substr(0, character.size);
    }
    text.remove_prefix(character.size);
  }
  return shown;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    width += std::max(character.width, 0);
    text.remove_prefix(character.size);
  }
  return width;
}

}  // namespace unspool
