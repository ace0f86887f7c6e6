// What must hold of whatever a reader accepts. A broken rule aborts.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/import/limits.h"
#include "formats/json/json.h"
#include "formats/read_profile.h"
#include "formats/write_profile.h"

namespace unspool {

inline std::string_view FuzzedText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Require(bool holds) {
  if (!holds) std::abort();
}

inline int64_t DefaultTotal(const Profile& profile) {
  const std::vector<int64_t>& values = profile.samples.values[profile.default_type];
  return std::accumulate(values.begin(), values.end(), int64_t{0});
}

// Its indices are in range, and what we write of it reads back with the same total.
inline void CheckRead(const absl::StatusOr<LoadedProfile>& loaded) {
  if (!loaded.ok() || !CheckTotals(loaded->profile).ok()) return;
  const Profile& profile = loaded->profile;
  for (const StackId id : profile.stacks.ids()) {
    const StackNode node = profile.stacks[id];
    Require(node.frame.value() < profile.frames.size());
    Require(!node.parent.valid() || node.parent < id);
  }
  for (const std::vector<int64_t>& column : profile.samples.values) {
    Require(column.size() == profile.samples.size());
  }
  StringSink written;
  if (!WriteProfile(profile, OutputFormat::kSpeedscope, {}, written).ok()) return;
  const absl::StatusOr<LoadedProfile> again = ParseProfile(written.text);
  Require(again.ok() && DefaultTotal(again->profile) == DefaultTotal(profile));
}

// For a reader that takes parsed JSON.
template <typename Reader>
void CheckJsonRead(std::string_view text, Reader read) {
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (document.ok()) CheckRead(read(document->root()));
}

}  // namespace unspool
