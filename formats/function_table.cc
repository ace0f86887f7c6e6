#include "formats/function_table.h"

#include "formats/display_name.h"

namespace unspool {

uint32_t FunctionTable::NumberOf(FrameId id) {
  if (by_frame_[id] != kUnseen) return by_frame_[id];
  const Frame& frame = profile_.frames[id];
  const Function function =
      frame.function.valid() ? profile_.functions[frame.function] : Function();
  std::string name = DisplayName(profile_, frame);
  const auto [entry, added] =
      by_content_.try_emplace({name, function.file, function.start_line}, rows_.size());
  if (added)
    rows_.push_back({std::move(name), profile_.strings[function.file], function.start_line});
  return by_frame_[id] = entry->second;
}

}  // namespace unspool
