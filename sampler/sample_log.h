#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "formats/frame_names.h"
#include "formats/spool/spool_writer.h"

namespace unspool {

// Where samples go once they are interned: to the .spool file as they come, and into totals that
// are kept for the other outputs. The totals stop growing once a program repeats itself.
class SampleLog {
 public:
  struct Options {
    int spool_fd = -1;  // Not owned; -1 for no live file.
    std::string spool_name;
    bool keeps_times = false;  // Keep every sample, not totals.
  };

  explicit SampleLog(Options options);

  // Takes the samples out of `profile`.
  void Flush(Profile& profile);
  // Ends the file, and leaves `profile` with all the samples and with names.
  void Finish(Profile& profile, const FrameNames& names);

  // The first failure to write. The file is left alone after it, and the totals go on.
  const absl::Status& spool_status() const { return spool_status_; }

 private:
  bool keeps_times_;
  std::optional<SpoolWriter> spool_;
  absl::Status spool_status_;
  Samples kept_;
  absl::flat_hash_map<std::tuple<StackId, ThreadId, LabelSetId, StackEnd>, size_t> kept_rows_;
};

}  // namespace unspool
