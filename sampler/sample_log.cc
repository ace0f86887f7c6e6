#include "sampler/sample_log.h"

#include "base/file.h"

namespace unspool {

SampleLog::SampleLog(Options options) : keeps_times_(options.keeps_times) {
  if (options.spool_fd < 0) return;
  spool_.emplace([options = std::move(options)](std::string_view bytes) {
    return WriteAll(options.spool_fd, bytes, options.spool_name);
  });
}

void SampleLog::Flush(Profile& profile) {
  if (spool_ && spool_status_.ok()) spool_status_ = spool_->Append(profile);
  Samples& samples = profile.samples;
  kept_.values.resize(profile.types.size());
  for (std::vector<int64_t>& column : kept_.values) column.resize(kept_.size());  // A new type's.
  for (size_t i = 0; i < samples.size(); ++i) {
    SampleRow row = samples.Row(i);
    size_t position = kept_.size();
    if (!keeps_times_) {
      row.time = kNoTime;
      position = kept_rows_.try_emplace({row.stack, row.thread, row.labels, row.end}, position)
                     .first->second;
    }
    if (position == kept_.size()) kept_.Add(row);
    for (const TypeId type : profile.types.ids()) {
      kept_.values[type][position] += samples.values[type][i];
    }
  }
  samples.Clear();
}

void SampleLog::Finish(Profile& profile, const FrameNames& names) {
  if (spool_ && spool_status_.ok()) spool_status_ = spool_->Finish(profile, names);
  profile.samples = std::move(kept_);
  ApplyNames(names, profile);
}

}  // namespace unspool
