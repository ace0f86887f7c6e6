#include "viewer/server/router.h"

#include <charconv>
#include <optional>

namespace unspool {
namespace {

std::optional<Router::Numbers> MatchRoute(std::string_view pattern, std::string_view path) {
  Router::Numbers numbers;
  for (const char wanted : pattern) {
    if (wanted == '#') {
      const auto [end, error] =
          std::from_chars(path.data(), path.data() + path.size(), numbers.emplace_back());
      if (error != std::errc()) return std::nullopt;
      path.remove_prefix(end - path.data());
    } else if (path.starts_with(wanted)) {
      path.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return path.empty() ? std::optional(numbers) : std::nullopt;
}

}  // namespace

void Router::Add(std::string method, std::string pattern, Handler handler) {
  routes_.push_back({std::move(method), std::move(pattern), std::move(handler)});
}

absl::StatusOr<HttpReply> Router::operator()(const HttpRequest& request) const {
  for (const Route& route : routes_) {
    if (route.method != request.method) continue;
    if (const auto numbers = MatchRoute(route.pattern, request.path)) {
      return route.handler(request, *numbers);
    }
  }
  return absl::NotFoundError("there is no such page");
}

}  // namespace unspool
