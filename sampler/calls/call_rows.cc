#include "sampler/calls/call_rows.h"

#include <algorithm>

#include "formats/call_types.h"
#include "sampler/calls/call_path.h"

namespace unspool {

CallRows::CallRows(ProfileBuilder& builder, Time start) : builder_(builder), start_(start) {
  Profile& profile = builder.profile();
  profile.default_type = calls_ = profile.AddType({std::string(kCallsType), "count"});
  time_ = profile.AddType({std::string(kCallTimeType), "nanoseconds"});
  latency_ = profile.AddType({std::string(kCallLatencyType), "nanoseconds"});
  cpu_ = profile.AddType({std::string(kCallCpuType), "nanoseconds"});
  profile.origin.period = 1;
}

void CallRows::Bind(CallPath& path, const SampleRow& row) {
  path.row = row;
  if (row.stack.valid()) entries_.insert(builder_.profile().stacks[row.stack].frame);
}

void CallRows::Add(const CallsEvent& event) {
  Profile& profile = builder_.profile();
  for (const CallTally& tally : event.tallies) {
    SampleRow row = tally.path->row;
    if (!row.stack.valid()) {
      const FrameId frame = builder_.AddNamedFrame(tally.path->function, FrameKind::kNative);
      row.stack = builder_.AddStack(builder_.TruncatedRoot(), frame);
      row.end = StackEnd::kCopyExhausted;
    }
    if (tally.bucket) {
      LabelSet labels = row.labels.valid() ? profile.label_sets[row.labels] : LabelSet();
      labels.push_back({.key = builder_.AddString(kLatencyLabel),
                        .number = tally.bucket->count(),
                        .unit = builder_.AddString("nanoseconds")});
      row.labels = builder_.AddLabels(labels);
    }
    row.time = std::max(tally.until - start_, Duration()).count();
    const size_t position = profile.samples.Add(row);
    auto& values = profile.samples.values;
    values[calls_][position] = tally.calls;
    values[time_][position] = tally.exclusive.count();
    values[latency_][position] = tally.latency.count();
    values[cpu_][position] = tally.on_cpu.count();
  }
}

void CallRows::TrimInlined(FrameNames& names) const {
  for (auto& [frame, levels] : names) {
    if (levels.size() > 1 && entries_.contains(frame)) levels.resize(1);
  }
}

}  // namespace unspool
