#pragma once

#include "absl/container/flat_hash_set.h"
#include "formats/frame_names.h"
#include "formats/profile_builder.h"
#include "sampler/calls/events.h"

namespace unspool {

// The sample types and the label of --calls.
class CallRows {
 public:
  // It adds the types to the builder's profile. Sample times count from `start`.
  CallRows(ProfileBuilder& builder, Time start);

  void Bind(CallPath& path, const SampleRow& row);
  void Add(const CallsEvent& event);
  // A function's first instruction can be an inlined callee's, but the call is not to that.
  void TrimInlined(FrameNames& names) const;

 private:
  ProfileBuilder& builder_;
  const Time start_;
  TypeId calls_;
  TypeId time_;
  TypeId latency_;
  TypeId cpu_;
  absl::flat_hash_set<FrameId> entries_;
};

}  // namespace unspool
