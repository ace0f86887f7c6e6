#include "sampler/inspector/isolate.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "formats/json/json_string.h"

namespace unspool::inspector {

std::string RequestText(int64_t id, std::string_view method, std::string_view parameters) {
  return absl::StrFormat(R"({"id":%d,"method":"%s","params":%s})", id, method, parameters);
}

void Isolate::Call(std::string_view method, std::string_view parameters, OnResult on_result) {
  Tell(method, parameters);
  pending_[last_id_] = {std::string(method), std::move(on_result)};
}

void Isolate::Tell(std::string_view method, std::string_view parameters) {
  transport_(RequestText(++last_id_, method, parameters));
}

void Isolate::Evaluate(std::string_view expression) {
  Tell("Runtime.evaluate",
       absl::StrFormat(R"({"expression":%s,"silent":true})", JsonString(expression)));
}

absl::Status Isolate::TakeReply(JsonValue message) {
  const int64_t id = message["id"].IntegerOr(0);
  if (id <= last_id_) last_answered_id_ = std::max(last_answered_id_, id);
  const auto entry = pending_.extract(id);
  if (entry.empty()) return absl::OkStatus();
  const Request& request = entry.mapped();
  if (message["error"].exists()) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s was refused: %s", request.method, message["error"]["message"].Text()));
  }
  return request.on_result ? request.on_result(message["result"]) : absl::OkStatus();
}

}  // namespace unspool::inspector
