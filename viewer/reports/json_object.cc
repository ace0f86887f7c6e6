#include "viewer/reports/json_object.h"

#include "absl/strings/str_join.h"
#include "formats/json/json_string.h"

namespace unspool {

JsonObject& JsonObject::Text(std::string_view key, std::string_view text) {
  return Raw(key, JsonString(text));
}

JsonObject& JsonObject::Number(std::string_view key, int64_t number) {
  return Raw(key, std::to_string(number));
}

JsonObject& JsonObject::Flag(std::string_view key, bool flag) {
  return Raw(key, flag ? "true" : "false");
}

JsonObject& JsonObject::Raw(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "" : ", ").append(JsonString(key)).append(": ").append(json);
  return *this;
}

JsonObject& JsonObject::List(std::string_view key, const std::vector<std::string>& elements) {
  return Raw(key, elements.empty() ? "[]" : "[\n  " + absl::StrJoin(elements, ",\n  ") + "\n]");
}

}  // namespace unspool
