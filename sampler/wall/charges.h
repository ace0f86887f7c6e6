#pragma once

#include "formats/profile_builder.h"
#include "sampler/wall/events.h"

namespace unspool {

// The sample types and labels of --wall.
class Charges {
 public:
  // It adds the types to the builder's profile.
  Charges(ProfileBuilder& builder, bool counts_bytes);

  LabelSetId running_label() const { return running_; }
  // `row` has the charge's thread and time, and its stack if that is known.
  void Add(const ChargeEvent& charge, SampleRow row);

 private:
  LabelSetId LabelsOf(const Activity& activity);

  ProfileBuilder& builder_;
  TypeId wall_;
  TypeId read_;
  TypeId written_;
  LabelSetId running_;
};

}  // namespace unspool
