#include "sampler/inspector/coverage_collector.h"

#include "absl/strings/str_format.h"
#include "sampler/inspector/preload.h"

namespace unspool::inspector {

void CoverageCollector::Start(Isolate& isolate) {
  isolate.Call("Profiler.enable");
  if (mode_ == CoverageMode::kBestEffort) return;
  isolate.Call("Profiler.startPreciseCoverage",
               absl::StrFormat(R"({"callCount":true,"detailed":%s,"allowTriggeredUpdates":true})",
                               mode_ == CoverageMode::kBlocks ? "true" : "false"));
}

void CoverageCollector::Collect(Isolate& isolate, bool /*is_last*/) {
  const bool is_precise = mode_ != CoverageMode::kBestEffort;
  isolate.Call(is_precise ? "Profiler.takePreciseCoverage" : "Profiler.getBestEffortCoverage", "{}",
               [this, is_precise, serial = isolate.identity().serial](JsonValue reply) {
                 (is_precise ? sum_ : latest_[serial] = {}).Add(reply["result"]);
                 return absl::OkStatus();
               });
}

void CoverageCollector::OnEvent(Isolate& /*isolate*/, std::string_view method,
                                JsonValue parameters) {
  if (method == "Profiler.preciseCoverageDeltaUpdate") sum_.Add(parameters["result"]);
}

v8::Coverage CoverageCollector::Finish(bool keeps_internals) {
  for (const auto& [serial, coverage] : latest_) sum_.Add(coverage);
  std::erase_if(sum_.scripts, [&](const auto& entry) {
    const std::string& url = entry.first;
    return url.ends_with(Preload::kFileName) || (!keeps_internals && url.starts_with("node:"));
  });
  return std::move(sum_);
}

}  // namespace unspool::inspector
