#include "sampler/inspector/web_socket.h"

// One thread does it all. Without this, Asio makes thread-local keys before main().
#define BOOST_ASIO_DISABLE_THREADS

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "base/status_macros.h"

namespace unspool::inspector {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using Outcome = std::optional<beast::error_code>;  // None while the operation is under way.

constexpr size_t kLargestMessage = size_t{1} << 30;
constexpr size_t kLargestHttpBody = size_t{1} << 20;
// Node refuses other names, against DNS rebinding.
constexpr char kHostHeader[] = "localhost";
// Node's socket has a thread of its own, so only a stopped process takes this long.
constexpr std::chrono::seconds kClosingTime(1);

absl::Status StatusOf(const beast::error_code& error) {
  if (error == beast::websocket::error::message_too_big) {
    return absl::ResourceExhaustedError("it sent a message of over 1 GiB");
  }
  return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
}

absl::Status Adopt(UniqueFd fd, Socket& socket) {
  beast::error_code error;
  // The family matters only to calls that we do not make.
  socket.assign(asio::ip::tcp::v4(), fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), error);
  return StatusOf(error);
}

absl::Status Await(asio::io_context& context, const Outcome& outcome, Time deadline) {
  context.run_until(deadline);
  return outcome ? StatusOf(*outcome) : absl::DeadlineExceededError("it does not answer");
}

}  // namespace

absl::StatusOr<std::string> HttpGet(UniqueFd socket, std::string_view path, Time deadline) {
  asio::io_context context;
  Socket stream(context);
  RETURN_IF_ERROR(Adopt(std::move(socket), stream));
  http::request<http::empty_body> request(http::verb::get, {path.data(), path.size()}, 11);
  request.set(http::field::host, kHostHeader);
  beast::error_code error;
  http::write(stream, request, error);
  RETURN_IF_ERROR(StatusOf(error));

  beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.body_limit(kLargestHttpBody);
  Outcome outcome;
  http::async_read(stream, buffer, parser, [&](beast::error_code end, size_t) { outcome = end; });
  RETURN_IF_ERROR(Await(context, outcome, deadline));
  if (parser.get().result() != http::status::ok) {
    return absl::NotFoundError("it answers with HTTP status " +
                               std::to_string(parser.get().result_int()));
  }
  return parser.release().body();
}

struct WebSocket::State {
  // Node crashes if it has a message to send just as it finds the socket closed. So it closes
  // first.
  ~State() {
    if (!stream.is_open()) return;
    try {
      stream.async_close(beast::websocket::close_code::normal, [](beast::error_code) {});
      context.restart();
      context.run_for(kClosingTime);
    } catch (...) {  // Asio is out of memory, and the socket closes all the same.
    }
  }

  void BeginReading() {
    outcome.reset();
    message.clear();
    stream.async_read(message, [this](beast::error_code end, size_t) { outcome = end; });
  }

  asio::io_context context;
  beast::websocket::stream<Socket, /*deflateSupported=*/false> stream{context};
  beast::flat_buffer message;
  Outcome outcome;
};

WebSocket::WebSocket(std::unique_ptr<State> state) : state_(std::move(state)) {}
WebSocket::WebSocket(WebSocket&&) noexcept = default;
WebSocket& WebSocket::operator=(WebSocket&&) noexcept = default;
WebSocket::~WebSocket() = default;

absl::StatusOr<WebSocket> WebSocket::Open(UniqueFd socket, std::string_view path, Time deadline) {
  auto state = std::make_unique<State>();
  RETURN_IF_ERROR(Adopt(std::move(socket), state->stream.next_layer()));
  state->stream.auto_fragment(false);  // Node drops a client that sends fragments.
  state->stream.read_message_max(kLargestMessage);
  state->stream.async_handshake(
      kHostHeader, {path.data(), path.size()},
      [&outcome = state->outcome](beast::error_code end) { outcome = end; });
  RETURN_IF_ERROR(Await(state->context, state->outcome, deadline));
  state->BeginReading();
  return WebSocket(std::move(state));
}

int WebSocket::fd() const { return state_->stream.next_layer().native_handle(); }

void WebSocket::Send(std::string_view text) {
  beast::error_code ignored;
  state_->stream.write(asio::buffer(text.data(), text.size()), ignored);
}

absl::StatusOr<std::optional<std::string>> WebSocket::Receive() {
  state_->context.restart();
  state_->context.poll();
  if (!state_->outcome) return std::nullopt;
  RETURN_IF_ERROR(StatusOf(*state_->outcome));
  std::string text(static_cast<const char*>(state_->message.data().data()), state_->message.size());
  state_->BeginReading();
  return text;
}

}  // namespace unspool::inspector
