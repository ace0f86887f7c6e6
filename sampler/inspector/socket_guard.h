#pragma once

#include <string>
#include <vector>

#include "sampler/inspector/guard.h"

namespace unspool::inspector {

// Holds each inspector's socket open past our death, and then leaves in good order. Node keeps a
// lost client's worker sessions, so those workers would wait for us for ever when they end.
class SocketGuard {
 public:
  SocketGuard() = default;
  SocketGuard(const SocketGuard&) = delete;
  SocketGuard& operator=(const SocketGuard&) = delete;
  ~SocketGuard();

  // Starts its process, the first time. Call it while we have one thread.
  absl::Status Start();
  // Replaces what was given under this key.
  void Hold(int key, int socket, const std::vector<std::string>& last_messages);
  void Release(int key);

 private:
  Guard guard_;
};

}  // namespace unspool::inspector
