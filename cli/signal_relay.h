#pragma once

#include <signal.h>

#include <atomic>
#include <thread>

#include "sampler/command.h"

namespace unspool {

// Blocks the signals that would end or disturb a recording, and returns the mask that we had.
// Call it before any thread or child is started.
sigset_t BlockRecordingSignals();
// For what follows a recording.
void UnblockRecordingSignals();

// Takes those signals on a thread of its own. With a command it passes them on, and the command
// decides whether to end. Without one, they end the recording.
class SignalRelay {
 public:
  // A tracer must not be suspended, or its tracees would wait for it.
  SignalRelay(const Command* command, bool is_tracing, std::atomic<bool>& interrupted);
  ~SignalRelay();

  bool stop_requested() const { return stop_requested_; }

 private:
  void Run();
  void Suspend();

  const Command* const command_;
  const bool is_tracing_;
  std::atomic<bool>& interrupted_;  // Set by each INT or TERM.
  std::atomic<bool> stop_requested_ = false;
  std::atomic<bool> is_closing_ = false;
  std::thread thread_;
};

}  // namespace unspool
