#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "absl/container/flat_hash_set.h"
#include "sampler/agent/push/push_client.h"
#include "sampler/agent/push/uploads.h"
#include "sampler/agent/store_writer.h"

namespace unspool {

// Sends a store's samples on, a window at a time, from a thread of its own. It reads the store as
// any reader does, and keeps its place there, so an outage or a restart only makes it late.
class Pusher {
 public:
  Pusher(std::string store, PushOptions options, std::unique_ptr<PushClient> client,
         Reporter report);
  // Sends what is left, for a few seconds at most.
  ~Pusher();

  // The store has every sample before this time.
  void NoteWritten(int64_t unix_ns);

 private:
  void Run();
  // Waits for the next window to be written, and returns its end. None when it is time to stop.
  std::optional<int64_t> AwaitWindow();
  // Each of these three returns false if it was stopped.
  bool SendWindow(int64_t end_unix_ns);
  bool Send(const Upload& upload);
  bool Pause(Duration duration);
  // No agent ran just before this time, so none did until the next segment.
  void SkipGap(int64_t unix_ns);
  bool IsTooOld(int64_t unix_ns) const;
  void ReportOnce(const std::string& problem);

  const std::string store_;
  const PushOptions options_;
  const std::unique_ptr<PushClient> client_;
  const Reporter report_;
  int64_t sent_until_;  // This and the next two are the thread's own.
  bool is_failing_ = false;
  absl::flat_hash_set<std::string> reported_;
  std::mutex mutex_;
  std::condition_variable has_news_;
  int64_t written_until_ = 0;                 // Guarded by mutex_.
  std::atomic<Time> deadline_ = Time::max();  // Set under mutex_.
  std::thread thread_;
};

}  // namespace unspool
