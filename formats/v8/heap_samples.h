// What V8's sampling heap profiler reports.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "formats/v8/importer.h"

namespace unspool::v8 {

// A mean distance between samples, in bytes, within a tenth of `wanted`. V8 reports a sample's
// weight, which is the first multiple of the object's size past the interval. Most small sizes
// divide this one, and so can be told from their weights.
int64_t ChooseHeapInterval(int64_t wanted);

struct HeapShare {
  StackId stack;
  int64_t objects = 0;
  int64_t bytes = 0;
};

// `profile` is a SamplingHeapProfile that was taken at that interval.
absl::StatusOr<std::vector<HeapShare>> ReadHeapShares(JsonValue profile, int64_t interval,
                                                      Importer& importer);

}  // namespace unspool::v8
