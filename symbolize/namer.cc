#include "symbolize/namer.h"

#include "absl/strings/str_format.h"
#include "base/file.h"

namespace unspool {

std::string OffsetName(std::string_view path, ElfAddress address) {
  if (path.empty()) return absl::StrFormat("0x%x", address.value());
  return absl::StrFormat("%s+0x%x", Basename(path), address.value());
}

}  // namespace unspool
