#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status unspool_status = (expression); !unspool_status.ok()) { \
      return unspool_status;                                                \
    }                                                                       \
  } while (false)

// ASSIGN_OR_RETURN(auto text, ReadFile(path));
#define ASSIGN_OR_RETURN(target, expression) \
  UNSPOOL_ASSIGN_OR_RETURN(UNSPOOL_JOIN(status_or_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define UNSPOOL_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define UNSPOOL_JOIN(a, b) UNSPOOL_JOIN_EXPANDED(a, b)
#define UNSPOOL_JOIN_EXPANDED(a, b) a##b
