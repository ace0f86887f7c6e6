#include "formats/v8/thread_profile.h"

#include <algorithm>

namespace unspool::v8 {

void ThreadProfile::AddWhole(JsonValue profile) {
  AddTicks(profile["samples"], profile["timeDeltas"], {});
  if (profile["head"].exists()) {
    AddNestedNodes(profile["head"]);
    SetTimestamps(profile["timestamps"]);
  } else {
    AddNodes(profile["nodes"]);
    SetBounds(profile);
  }
  // Hit counts often disagree with the samples, so they only stand in for a missing list.
  if (!profile["samples"].exists()) UseHitCounts();
}

void ThreadProfile::AddChunk(JsonValue data) {
  SetBounds(data);
  AddNodes(data["cpuProfile"]["nodes"]);
  AddTicks(data["cpuProfile"]["samples"], data["timeDeltas"], data["lines"]);
}

void ThreadProfile::SetBounds(JsonValue holder) {
  if (const std::optional<Amount> start = holder["startTime"].Number()) start_ = start;
  if (const std::optional<Amount> end = holder["endTime"].Number()) end_ = end;
}

void ThreadProfile::AddNodes(JsonValue nodes) {
  for (const JsonValue node : nodes.Items()) {
    const int64_t id = node["id"].IntegerOr(0);
    AddNode(id, node);
    if (node["parent"].exists()) tree_.SetParent(id, node["parent"].IntegerOr(0));
    for (const JsonValue child : node["children"].Items()) tree_.SetParent(child.IntegerOr(0), id);
  }
}

void ThreadProfile::AddNestedNodes(JsonValue head) {
  int64_t spare_id = -1;
  std::vector<std::pair<int64_t, JsonValue>> pending = {{head["id"].IntegerOr(spare_id), head}};
  while (!pending.empty()) {
    const auto [id, node] = pending.back();
    pending.pop_back();
    AddNode(id, node);
    for (const JsonValue child : node["children"].Items()) {
      pending.emplace_back(child["id"].IntegerOr(--spare_id), child);
      tree_.SetParent(pending.back().first, id);
    }
  }
}

void ThreadProfile::AddNode(int64_t id, JsonValue node) {
  // The older layout has no callFrame, and counts lines from 1.
  const bool has_call_frame = node["callFrame"].exists();
  const JsonValue call = has_call_frame ? node["callFrame"] : node;
  const std::string_view name = call["functionName"].Text();
  const int64_t line = RoundAmount(call["lineNumber"].Number().value_or(-1) + has_call_frame);
  tree_.Define(id,
               name == "(root)" ? FrameId() : importer_.AddFrame(name, call["url"].Text(), line));
  if (const int64_t hits = node["hitCount"].IntegerOr(0); hits > 0) {
    hit_counts_.push_back({.node = id, .count = hits});
  }
  // Older versions write "no reason" for none.
  if (const std::string_view reason = node["deoptReason"].Text();
      !reason.empty() && reason != "no reason") {
    ProfileBuilder& builder = importer_.builder();
    deopt_labels_[id] =
        builder.AddLabels({{builder.AddString(kDeoptLabel), builder.AddString(reason)}});
  }
  for (const JsonValue position : node["positionTicks"].Items()) {
    if (const int64_t ticks = position["ticks"].IntegerOr(0); ticks > 0) {
      position_ticks_[id].push_back({LineOrZero(position["line"].IntegerOr(0)), ticks});
    }
  }
}

void ThreadProfile::AddTicks(JsonValue samples, JsonValue deltas, JsonValue lines) {
  const std::vector<JsonValue> nodes = samples.Items();
  const std::vector<JsonValue> delta_list = deltas.Items();
  const std::vector<JsonValue> line_list = lines.Items();
  for (size_t i = 0; i < nodes.size(); ++i) {
    Tick& tick = ticks_.emplace_back(Tick{.node = nodes[i].IntegerOr(0)});
    if (i < line_list.size()) tick.line = LineOrZero(line_list[i].IntegerOr(0));
    if (i >= delta_list.size()) continue;
    // A negative delta is kept, or every later time would drift.
    elapsed_ += delta_list[i].Number().value_or(0);
    tick.time = AsTime(elapsed_ * kNanosecondsPerTick);
  }
}

void ThreadProfile::SetTimestamps(JsonValue timestamps) {
  const std::vector<JsonValue> times = timestamps.Items();
  if (times.empty() || times.size() < ticks_.size()) return;
  start_ = times.front().Number();
  // One more than there are samples means that the first is the profile's start.
  const size_t first = times.size() > ticks_.size() ? 1 : 0;
  for (size_t i = 0; i < ticks_.size(); ++i) {
    const Amount elapsed = times[first + i].Number().value_or(0) - start_.value_or(0);
    ticks_[i].time = AsTime(elapsed * kNanosecondsPerTick);
  }
}

void ThreadProfile::UseHitCounts() {
  for (Tick hits : hit_counts_) {
    for (const LineTicks& position : std::exchange(position_ticks_[hits.node], {})) {
      const int64_t count = std::min(position.ticks, hits.count);
      if (count > 0) ticks_.push_back({.node = hits.node, .line = position.line, .count = count});
      hits.count -= count;
    }
    if (hits.count > 0) ticks_.push_back(hits);
  }
}

// The file says how many of a node's samples fell on each line, but not which.
void ThreadProfile::AssignLines() {
  for (Tick& tick : ticks_) {
    const auto positions = position_ticks_.find(tick.node);
    if (tick.line != 0 || positions == position_ticks_.end() || positions->second.empty()) continue;
    tick.line = positions->second.back().line;
    if (--positions->second.back().ticks == 0) positions->second.pop_back();
  }
}

absl::Status ThreadProfile::Finish(ThreadId thread) {
  if (ticks_.empty()) return absl::OkStatus();
  AssignLines();
  const int64_t start = AsTime(start_.value_or(0) * kNanosecondsPerTick);
  for (Tick& tick : ticks_) {
    if (tick.time != kNoTime) tick.time = AsTime(Amount(start) + tick.time);
    if (const auto found = deopt_labels_.find(tick.node); found != deopt_labels_.end()) {
      tick.labels = found->second;
    }
  }
  importer_.timeline().Include(start);
  const int64_t end = end_ ? AsTime(*end_ * kNanosecondsPerTick) : kNoTime;
  return importer_.AddTicks(std::move(ticks_), tree_, thread, end);
}

}  // namespace unspool::v8
