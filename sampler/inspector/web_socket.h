// The inspector's transport. It keeps Boost.Beast, which is slow to compile, in one source file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/unique_fd.h"

namespace unspool::inspector {

// The body of the reply to a GET on a connected socket.
absl::StatusOr<std::string> HttpGet(UniqueFd socket, std::string_view path, Time deadline);

class WebSocket {
 public:
  static absl::StatusOr<WebSocket> Open(UniqueFd socket, std::string_view path, Time deadline);
  WebSocket(WebSocket&&) noexcept;
  WebSocket& operator=(WebSocket&&) noexcept;
  // Asks the peer to close, and waits briefly until it has.
  ~WebSocket();

  // Once Receive() has returned nothing, this becomes readable when there is more.
  int fd() const;

  // A failure shows in Receive().
  void Send(std::string_view text);
  // The next whole message, without waiting. Unavailable once the peer has gone.
  absl::StatusOr<std::optional<std::string>> Receive();

 private:
  struct State;
  explicit WebSocket(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace unspool::inspector
