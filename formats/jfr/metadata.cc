#include "formats/jfr/metadata.h"

#include "absl/strings/numbers.h"
#include "base/text.h"

namespace unspool::jfr {
namespace {

Layout LayoutOf(std::string_view type) {
  if (type == "boolean" || type == "byte") return Layout::kByte;
  if (type == "short" || type == "char") return Layout::kShort;
  if (type == "int") return Layout::kInt;
  if (type == "long") return Layout::kLong;
  if (type == "float") return Layout::kFloat;
  if (type == "double") return Layout::kDouble;
  return type == "java.lang.String" ? Layout::kString : Layout::kFields;
}

// One element of the tree that the metadata is, less its children.
struct Element {
  std::string_view tag;
  std::string_view name;
  uint64_t type_id = 0;  // A class's own, or a field's.
  bool pooled = false;
  bool array = false;
  uint32_t children = 0;
};

Element ReadElement(Cursor& in, const std::vector<std::string>& strings) {
  const auto read_text = [&]() -> std::string_view {
    const uint64_t index = in.ReadInteger(4);
    if (index < strings.size()) return strings[index];
    in.Fail();
    return "";
  };
  Element element = {.tag = read_text()};
  for (uint32_t count = in.ReadCount(); count > 0 && in.ok(); --count) {
    const std::string_view key = read_text();
    const std::string_view value = read_text();
    if (key == "name") element.name = value;
    if (key == "constantPool") element.pooled = value == "true";
    if (key == "dimension") element.array = value != "0";
    if ((key == "id" || key == "class") && !absl::SimpleAtoi(ToAbsl(value), &element.type_id))
      in.Fail();
  }
  element.children = in.ReadCount();
  return element;
}

}  // namespace

absl::StatusOr<Types> ReadMetadata(Cursor in) {
  for (int i = 0; i < 3; ++i) in.ReadLong();  // Start, duration and version.
  std::vector<std::string> strings;
  for (uint32_t count = in.ReadCount(); count > 0 && in.ok(); --count)
    in.ReadString(&strings.emplace_back());

  // Far above any real type's. Finding a field, and copying a name, then take bounded time.
  constexpr size_t kMostFields = 1024;
  constexpr size_t kLongestName = 1024;
  // Elements come depth first, so a field belongs to the last class that was seen.
  Types types;
  Type* type = nullptr;
  for (uint64_t pending = 1; pending > 0 && in.ok(); --pending) {
    const Element element = ReadElement(in, strings);
    pending += element.children;
    const std::string name(element.name.substr(0, kLongestName));
    if (element.tag == "class") {
      type = &(types[element.type_id] = {name, LayoutOf(name)});
    } else if (element.tag == "field" && type != nullptr) {
      type->fields.push_back({name, element.type_id, nullptr, element.pooled, element.array});
      if (type->fields.size() > kMostFields) in.Fail();
    }
  }
  if (!in.ok()) return absl::DataLossError("its metadata is damaged");
  for (auto& [id, owner] : types) {
    for (Field& field : owner.fields) {
      if (const auto found = types.find(field.type_id); found != types.end())
        field.type = &found->second;
    }
  }
  return types;
}

}  // namespace unspool::jfr
