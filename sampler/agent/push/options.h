#pragma once

#include <cstdint>
#include <string>

namespace unspool {

struct PushOptions {
  enum class Server : uint8_t { kPyroscope, kParca };

  Server server = Server::kPyroscope;
  std::string url;  // Of the server's root.
  // The file is read for each request, so that the token can be rotated.
  std::string token_file;
  std::string token;
  std::string user;  // With one, the token is its password.
  std::string tenant;
  std::string ca_file;
  bool sends_commands = false;
};

}  // namespace unspool
