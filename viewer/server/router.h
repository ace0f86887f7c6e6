#pragma once

#include <functional>
#include <string>
#include <vector>

#include "viewer/server/http_server.h"

namespace unspool {

// Picks a request's handler by its method and path.
class Router {
 public:
  using Numbers = std::vector<size_t>;
  using Handler = std::function<absl::StatusOr<HttpReply>(const HttpRequest&, const Numbers&)>;

  // As "GET", "profiles/#/pprof". Each # stands for a number, which the handler is given.
  void Add(std::string method, std::string pattern, Handler handler);

  absl::StatusOr<HttpReply> operator()(const HttpRequest& request) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
  };

  std::vector<Route> routes_;
};

}  // namespace unspool
