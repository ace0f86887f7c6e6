#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "sampler/inspector/attachment.h"
#include "sampler/inspector/connection.h"
#include "sampler/inspector/preload.h"

namespace unspool::inspector {

// Runs a collector on any number of Node.js processes, on the caller's thread.
class Session {
 public:
  explicit Session(Collector& collector) : state_{collector} {}

  // Covers the commands that are forked from now on.
  absl::Status Intercept(const std::optional<Address>& address,
                         const std::optional<InvokingUser>& user);
  // See Attachment::Open().
  absl::Status Attach(pid_t pid, const std::optional<Address>& address);
  absl::Status Connect(const Address& address);

  void Start() { state_.is_collecting = true; }
  // Waits a few milliseconds at most, and no later than the deadline.
  void Pump(Time deadline);
  bool has_connections() const { return !connections_.empty(); }

  // For another thread, before it sends a signal that may kill. It waits a short while for Pump()
  // to collect what has gathered.
  void AwaitCollection();

  // Takes the last collections.
  void Finish();
  // Closes those that Attach() opened, and tells of any that are still open.
  std::vector<absl::Status> ClosePorts();
  const SessionState& state() const { return state_; }

 private:
  enum class Urgency { kNone, kWanted, kAsked, kNeverAgain };

  void Admit(WebSocket socket, pid_t pid);
  void LeaveOut(pid_t pid, const absl::Status& cause);
  void AcceptAnnounced();

  SessionState state_;
  std::unique_ptr<Preload> preload_;
  std::vector<std::unique_ptr<Attachment>> attachments_;
  std::list<Connection> connections_;
  std::atomic<Urgency> urgency_ = Urgency::kNone;
};

}  // namespace unspool::inspector
