#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "sampler/event_queue.h"
#include "sampler/event_source.h"
#include "sampler/sample_log.h"
#include "symbolize/symbolizer.h"

namespace unspool {

class Pipeline;

struct RecorderOptions {
  SamplingPlan plan;
  std::string sampler = "auto";
  Origin origin;  // Its command and tags; the rest is filled in.
  SampleLog::Options log;
  SymbolizerOptions symbols;
};

struct Recording {
  Profile profile;  // Named.
  SourceTraits source;
  int64_t guessed_samples = 0;
  absl::Status spool_status;
};

// Joins an event source to the pipeline, which it runs on a thread of its own. The caller's thread
// empties the kernel's rings, by calling Pump() again and again between Start() and Finish().
class Recorder {
 public:
  static absl::StatusOr<std::unique_ptr<Recorder>> Open(RecorderOptions options);
  ~Recorder();

  SourceTraits source() const { return source_->traits(); }
  // Pump() also returns when this becomes readable.
  void WakeOn(int fd) { watched_.push_back({.fd = fd, .events = POLLIN}); }

  // Begins sampling. For a plan that starts at exec, call it just before the exec.
  void Start();
  // Lets the samples through to the file. Until then it is not touched.
  void BeginWriting();
  // Waits a few milliseconds at most, and no later than the deadline.
  void Pump(Time deadline);
  int64_t sample_count() const;

  Recording Finish();

 private:
  explicit Recorder(RecorderOptions options);
  void Drain();
  void RunPipeline();
  void StopPipeline();

  const SamplingPlan plan_;
  EventQueue queue_;
  std::unique_ptr<EventSource> source_;
  std::vector<pollfd> watched_;
  Time start_;
  // As the source last told.
  std::atomic<int64_t> lost_in_rings_ = 0;
  std::atomic<int64_t> lost_in_queues_ = 0;
  std::atomic<int64_t> lost_unread_ = 0;
  std::atomic<Time> end_ = Time::max();
  // The pipeline's thread has these while it runs.
  Profile profile_;
  Symbolizer symbolizer_;
  SampleLog log_;
  std::unique_ptr<Pipeline> pipeline_;
  std::thread pipeline_thread_;
};

}  // namespace unspool
