// Reaching an inspector: by its address, or through a port that a process owns.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sampler/inspector/web_socket.h"

namespace unspool::inspector {

struct Address {
  // "HOST:PORT", "[::1]:PORT" or "PORT", or the URL that Node prints.
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string ToString() const;
  bool IsLoopback() const;
  bool operator==(const Address&) const = default;

  std::string host;
  uint16_t port = 0;
  std::string path;  // Of the WebSocket. If it is empty, the inspector is asked for it.
};

struct Listener {
  Address address;
  ino_t inode;
};

// The TCP sockets that listen in a process's network namespace, whoever owns them.
std::vector<Listener> ListenersAround(pid_t pid);
// Those that it owns, in the order of their descriptors.
absl::StatusOr<std::vector<Listener>> ListenersOf(pid_t pid);
// The open connections to it from within that namespace.
size_t CountLocalClients(pid_t pid, const Listener& listener);

absl::StatusOr<WebSocket> Connect(const Address& address);
// Fails without connecting unless the process listens on that port. It enters the process's network
// namespace if it must. Of `address`, the host is not used.
absl::StatusOr<WebSocket> ConnectTo(pid_t pid, const Address& address);
// Whether ConnectTo() could enter its network namespace.
absl::Status CheckReachable(pid_t pid);

}  // namespace unspool::inspector
