#include "symbolize/symbolizer.h"

namespace unspool {

void NameFromFilesAtHand(Profile& profile, const SymbolizerOptions& options) {
  Symbolizer symbolizer(options);
  for (const ModuleId id : profile.modules.ids()) {
    const Module& module = profile.modules[id];
    const std::string path(profile.strings[module.path]);
    const ElfFile::Opened elf = ElfFile::Open(path);
    if (!elf.ok()) continue;
    if (module.build_id != kEmptyString
            ? (*elf)->build_id() == profile.strings[module.build_id]
            : (*elf)->file()->Stamp() == profile.strings[module.file_stamp]) {
      symbolizer.AddModule(id, {.elf = *elf, .path = path});
    }
  }
  ApplyNames(symbolizer.Name(profile), profile);
}

}  // namespace unspool
