#pragma once

#include <map>

#include "formats/v8/coverage.h"
#include "sampler/inspector/isolate.h"

namespace unspool::inspector {

enum class CoverageMode {
  kBlocks,      // Exact counts of calls and blocks.
  kCalls,       // Exact counts of calls.
  kBestEffort,  // Which functions have run, as far as V8 still knows. It slows nothing.
};

class CoverageCollector : public Collector {
 public:
  explicit CoverageCollector(CoverageMode mode) : mode_(mode) {}

  void Start(Isolate& isolate) override;
  void Collect(Isolate& isolate, bool is_last) override;
  void OnEvent(Isolate& isolate, std::string_view method, JsonValue parameters) override;

  // The sum over all isolates.
  v8::Coverage Finish(bool keeps_internals);

 private:
  const CoverageMode mode_;
  v8::Coverage sum_;
  std::map<int, v8::Coverage> latest_;  // Best-effort reports, which are not deltas, by isolate.
};

}  // namespace unspool::inspector
