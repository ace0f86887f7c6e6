#pragma once

#include "formats/v8/importer.h"

namespace unspool::v8 {

// What V8's profiler reports for one thread, whole or in chunks.
class ThreadProfile {
 public:
  explicit ThreadProfile(Importer& importer) : importer_(importer), tree_(importer.builder()) {}

  // The object of a .cpuprofile file, in the current layout or the older one with a `head`.
  void AddWhole(JsonValue profile);
  // The `args.data` of a trace's Profile or ProfileChunk event.
  void AddChunk(JsonValue data);

  absl::Status Finish(ThreadId thread);

 private:
  struct LineTicks {
    uint32_t line;
    int64_t ticks;
  };

  void SetBounds(JsonValue holder);
  void AddNodes(JsonValue nodes);
  void AddNestedNodes(JsonValue head);
  void AddNode(int64_t id, JsonValue node);
  void AddTicks(JsonValue samples, JsonValue deltas, JsonValue lines);
  void SetTimestamps(JsonValue timestamps);
  void UseHitCounts();
  void AssignLines();

  Importer& importer_;
  CallTree tree_;
  std::vector<Tick> ticks_;  // Timed from `start_`.
  std::vector<Tick> hit_counts_;
  absl::flat_hash_map<int64_t, std::vector<LineTicks>> position_ticks_;  // By node.
  absl::flat_hash_map<int64_t, LabelSetId> deopt_labels_;                // By node.
  std::optional<Amount> start_;  // In microseconds, like the two below.
  std::optional<Amount> end_;
  Amount elapsed_ = 0;
};

}  // namespace unspool::v8
