// A chunk's description of its own events and constants. No layout is known in advance.
#pragma once

#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "formats/jfr/cursor.h"

namespace unspool::jfr {

enum class Layout : uint8_t { kFields, kByte, kShort, kInt, kLong, kFloat, kDouble, kString };

struct Type;

struct Field {
  std::string name;
  uint64_t type_id = 0;
  const Type* type = nullptr;  // Null if the chunk does not describe it.
  bool pooled = false;         // The value is a key into the type's constant pool.
  bool array = false;
};

struct Type {
  std::string name;
  Layout layout = Layout::kFields;
  std::vector<Field> fields;
};

using Types = absl::node_hash_map<uint64_t, Type>;

// `in` stands after a metadata event's size and type.
absl::StatusOr<Types> ReadMetadata(Cursor in);

}  // namespace unspool::jfr
