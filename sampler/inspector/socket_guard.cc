#include "sampler/inspector/socket_guard.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <map>
#include <thread>

#include "base/clock.h"
#include "base/status_macros.h"

namespace unspool::inspector {
namespace {

// For Node to answer the last messages, and then to close its end.
constexpr std::chrono::milliseconds kAnsweringTime(100);
constexpr std::chrono::seconds kHangUpTime(10);
constexpr size_t kLargestFarewell = size_t{128} << 10;

enum class Opcode : uint8_t { kText = 1, kClose = 8 };

// A client's short frame under a mask of zeros. Beast cannot take over a socket that is in use.
std::string ShortFrame(Opcode opcode, std::string_view payload) {
  constexpr size_t kLongestPayload = 125;
  constexpr uint8_t kFinal = 0x80;
  constexpr uint8_t kMasked = 0x80;
  constexpr size_t kMaskSize = 4;
  if (payload.size() > kLongestPayload) return "";
  std::string frame = {static_cast<char>(kFinal | static_cast<uint8_t>(opcode)),
                       static_cast<char>(kMasked | payload.size())};
  return frame.append(kMaskSize, '\0').append(payload);
}

// What a packet asks for the descriptor that comes with it, or that came under its key.
struct Order {
  enum Kind { kHoldSocket, kHoldLifeline, kRelease };
  Kind kind;
  int key;  // Its number in unspool.
};

struct Packet {
  Packet(Order& order, std::string& frames)
      : parts{{&order, sizeof order}, {frames.data(), frames.size()}} {}
  Packet(const Packet&) = delete;

  iovec parts[2];
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {
      .msg_iov = parts, .msg_iovlen = 2, .msg_control = control, .msg_controllen = sizeof control};
};

void SendPacket(int channel, Order order, int fd = -1, std::string frames = "") {
  Packet packet(order, frames);
  if (fd >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  } else {
    packet.header.msg_controllen = 0;
  }
  TEMP_FAILURE_RETRY(sendmsg(channel, &packet.header, MSG_NOSIGNAL));
}

struct HeldSocket {
  void Send(std::string_view bytes) const {
    send(fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  void AwaitHangUp(Time deadline) const {
    char ignored[1 << 16];
    for (pollfd watched = {.fd = fd.get(), .events = POLLIN}; Clock::now() < deadline;) {
      if (poll(&watched, 1, 100) > 0 && read(fd.get(), ignored, sizeof ignored) <= 0) return;
    }
  }

  UniqueFd fd;
  std::string farewell;
};

struct Holdings {
  std::map<int, HeldSocket> sockets;
  std::vector<UniqueFd> lifelines;
};

// Returns once the channel has closed.
Holdings FollowOrders(int channel) {
  Holdings held;
  for (std::string frames(kLargestFarewell, '\0');;) {
    Order order{};
    Packet packet(order, frames);
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(channel, &packet.header, 0));
    if (size <= 0) return held;
    held.sockets.erase(order.key);
    const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    if (rights == nullptr) continue;
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    if (order.kind == Order::kHoldSocket) {
      held.sockets[order.key] = {UniqueFd(fd), frames.substr(0, size - sizeof order)};
    } else {
      held.lifelines.emplace_back(fd);
    }
  }
}

void GuardSockets(int channel, int /*kept*/) {
  const Holdings held = FollowOrders(channel);
  if (held.sockets.empty()) return;
  for (const auto& [key, socket] : held.sockets) socket.Send(socket.farewell);
  std::this_thread::sleep_for(kAnsweringTime);
  for (const auto& [key, socket] : held.sockets) socket.Send(ShortFrame(Opcode::kClose, ""));
  const Time deadline = Clock::now() + kHangUpTime;
  for (const auto& [key, socket] : held.sockets) socket.AwaitHangUp(deadline);
}

}  // namespace

absl::Status SocketGuard::Start() {
  if (guard_.channel.valid()) return absl::OkStatus();
  ASSIGN_OR_RETURN(guard_, Guard::Fork(-1, GuardSockets));
  return absl::OkStatus();
}

void SocketGuard::Stop() {
  if (!guard_.channel.valid()) return;
  kill(guard_.pid, SIGKILL);
  waitpid(guard_.pid, nullptr, 0);
  guard_.channel.Close();
}

void SocketGuard::HoldSocket(int fd, const std::vector<std::string>& last_messages) {
  std::string frames;
  for (const std::string& message : last_messages) {
    const std::string frame = ShortFrame(Opcode::kText, message);
    if (frames.size() + frame.size() <= kLargestFarewell) frames += frame;
  }
  SendPacket(guard_.channel.get(), {Order::kHoldSocket, fd}, fd, std::move(frames));
}

void SocketGuard::HoldLifeline(int fd) {
  SendPacket(guard_.channel.get(), {Order::kHoldLifeline, fd}, fd);
}

void SocketGuard::CloseSocket(WebSocket socket, int fd) {
  { const WebSocket closing = std::move(socket); }
  SendPacket(guard_.channel.get(), {Order::kRelease, fd});
}

}  // namespace unspool::inspector
