#pragma once

#include <string>

namespace unspool {

// A lone surrogate, or a number that is no code point, becomes U+FFFD.
inline void AppendUtf8(char32_t point, std::string& text) {
  if ((point >= 0xd800 && point <= 0xdfff) || point > 0x10ffff) point = 0xfffd;
  const int rest = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  text += static_cast<char>(rest == 0 ? point : 0xff80 >> rest | point >> 6 * rest);
  for (int i = rest; i-- > 0;) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

}  // namespace unspool
