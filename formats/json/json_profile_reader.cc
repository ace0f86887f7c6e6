#include "formats/json/json_profile_reader.h"

#include "base/status_macros.h"
#include "formats/import/unknown_file.h"
#include "formats/json/json.h"
#include "formats/speedscope/speedscope_reader.h"
#include "formats/v8/cpuprofile_reader.h"
#include "formats/v8/trace_reader.h"

namespace unspool {
namespace {

// The trace format lets a writer leave its array open, so that a killed program's trace is valid.
absl::StatusOr<LoadedProfile> ReadUnclosedTrace(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(", \t\r\n") + 1);
  ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(std::string(text) + "]"));
  ASSIGN_OR_RETURN(LoadedProfile loaded, ReadChromeTrace(document.root()));
  loaded.warnings.emplace_back("its list of events is not closed, so it may be cut off");
  return loaded;
}

}  // namespace

absl::StatusOr<LoadedProfile> ReadJsonProfile(std::string_view text) {
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (absl::IsDataLoss(document.status()) && text.find('[') < text.find('{')) {
    return ReadUnclosedTrace(text);
  }
  RETURN_IF_ERROR(document.status());
  const JsonValue root = document->root();
  if (IsSpeedscope(root)) return ReadSpeedscope(root);
  if (IsChromeTrace(root)) return ReadChromeTrace(root);
  if (IsCpuprofile(root)) return ReadCpuprofile(root);
  if (root["meta"].exists() && root["threads"].exists()) {
    return absl::InvalidArgumentError(
        "this is a Firefox Profiler file; open it in speedscope, and export it from there");
  }
  if (root["snapshot"].exists() || root["head"]["selfSize"].exists()) {
    return absl::InvalidArgumentError(
        "this describes V8's heap; give a CPU profile, as from `node --cpu-prof`");
  }
  return UnknownFormatError();
}

}  // namespace unspool
