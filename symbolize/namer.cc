#include "symbolize/namer.h"

#include "absl/strings/str_format.h"
#include "base/file.h"

namespace unspool {

std::string OffsetName(std::string_view path, ElfAddress address) {
  if (path.empty()) return absl::StrFormat("0x%x", address.value());
  return absl::StrFormat("%s+0x%x", Basename(path), address.value());
}

bool IsOffsetName(std::string_view name, std::string_view path) {
  return name.starts_with("0x") || name.starts_with(std::string(Basename(path)) + "+0x");
}

}  // namespace unspool
