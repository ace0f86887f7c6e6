// The --names options. Each only ever drops bytes of a name, so a name is tagged once, and whoever
// shows it needs to know nothing of any language.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace unspool {

enum NameOption : uint8_t {
  kShortNames = 1,
  kNoGenerics = 2,
  kFoldClosures = 4,
  kNoArgs = 8,
};
using NameOptions = uint8_t;  // NameOption bits.

// For where a whole name does not fit.
inline constexpr NameOptions kBriefNames = kShortNames | kNoGenerics | kNoArgs;

struct NamePart {
  uint32_t length = 0;         // In bytes.
  NameOptions dropped_by = 0;  // Any one of them drops it.
};

// Parts that cover `name` in order. Takes linear time, whatever the bytes.
std::vector<NamePart> TagName(std::string_view name);

// The parts that `options` leave, or the whole name if they leave none.
std::string ShownName(std::string_view name, NameOptions options);

}  // namespace unspool
