#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace unspool {

// The classes and functions of one Python source file, told by indentation.
class SourceOutline {
 public:
  explicit SourceOutline(std::string_view source);

  // What precedes `name` in the qualified name of the code that starts at `line`, such as
  // "Job.run.<locals>.". Empty unless the source does have that code there.
  std::string Prefix(std::string_view name, uint32_t line) const;

 private:
  static constexpr size_t kNoScope = SIZE_MAX;

  struct Scope {
    std::string name;
    bool is_class;
    size_t parent;
    size_t indent;
    uint32_t first_line;  // Its first decorator's.
    uint32_t body_line;   // The first after its heading.
    uint32_t end_line = UINT32_MAX;
  };

  std::string PrefixInside(size_t scope) const;

  std::vector<Scope> scopes_;  // By first line.
};

// Before 3.11 a qualified name is kept in the function, which a frame does not point to. The source
// file gives the same name.
class SourceScopes {
 public:
  // As SourceOutline's, for a file as this thread sees it.
  std::string Prefix(pid_t tid, const std::string& file, std::string_view name, uint32_t line);

 private:
  absl::flat_hash_map<std::string, SourceOutline> outlines_;  // By the file's stamp.
};

}  // namespace unspool
