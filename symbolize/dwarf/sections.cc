#include "symbolize/dwarf/sections.h"

#include "base/status_macros.h"

namespace unspool::dwarf {

Sections Sections::Of(const ElfFile& elf, std::string_view suffix) {
  const auto open = [&](const char* name) {
    return LazySection(elf, std::string(".debug_").append(name).append(suffix));
  };
  return {.abbrev = open("abbrev"),
          .addr = open("addr"),
          .aranges = open("aranges"),
          .info = open("info"),
          .line = open("line"),
          .line_str = open("line_str"),
          .ranges = open("ranges"),
          .rnglists = open("rnglists"),
          .str = open("str"),
          .str_offsets = open("str_offsets")};
}

absl::Status Sections::status() const {
  for (const LazySection* section : {&info, &abbrev, &addr, &aranges, &line, &line_str, &ranges,
                                     &rnglists, &str, &str_offsets}) {
    RETURN_IF_ERROR(section->status());
  }
  return absl::OkStatus();
}

}  // namespace unspool::dwarf
