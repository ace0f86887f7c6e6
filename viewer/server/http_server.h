#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace unspool {

struct HttpRequest {
  std::string method;
  std::string path;  // What follows the token and its slash.
  std::map<std::string, std::string> query;
  std::string body;
};

struct HttpReply {
  std::string body;
  const char* type = "application/octet-stream";
};

// Called from several threads at once. An error's code gives the HTTP status, and its message is
// the body.
using HttpHandler = std::function<absl::StatusOr<HttpReply>(const HttpRequest&)>;

// Listens on 127.0.0.1. The handler sees only requests that carry the URL's random token, name a
// loopback host, and come from no other site's page.
class HttpServer {
 public:
  // Port 0 is any free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(uint16_t port, HttpHandler handler);
  // Waits for the requests under way.
  ~HttpServer();

  std::string url() const;

 private:
  explicit HttpServer(HttpHandler handler) : handler_(std::move(handler)) {}

  void AcceptConnections() const;
  absl::StatusOr<HttpReply> Answer(int connection) const;

  HttpHandler handler_;
  UniqueFd listener_;
  uint16_t port_ = 0;
  std::string root_;  // "/TOKEN/"
  std::vector<std::jthread> workers_;
};

}  // namespace unspool
