#include "symbolize/dwarf/split_units.h"

#include "symbolize/dwarf/package_index.h"

namespace unspool::dwarf {

Unit& SplitUnits::Complete(Unit& unit) {
  const std::optional<uint64_t> id = unit.dwo_id();
  if (!id) return unit;
  const auto [entry, added] = completed_.try_emplace(&unit);
  if (added) entry->second = Find(unit, *id);
  return entry->second != nullptr ? *entry->second : unit;
}

Unit* SplitUnits::Find(const Unit& skeleton, uint64_t id) {
  if (!packages_) {
    packages_.emplace();
    for (const ElfFile* elf : files_.FindPackages()) {
      packages_->push_back({Sections::Of(*elf, ".dwo"), LazySection(*elf, ".debug_cu_index")});
    }
  }
  Unit* unit = nullptr;
  for (Package& package : *packages_) {
    std::optional<Sections> parts = FindInPackage(package.index.All(), package.sections, id);
    if (parts && (unit = Adopt(std::move(*parts), skeleton)) != nullptr) return unit;
  }
  files_.FindSplitFile(skeleton.StringOf(skeleton.root()[Attribute::kCompDir]),
                       skeleton.StringOf(skeleton.root()[Attribute::kDwoName]),
                       [&](const ElfFile& elf) {
                         unit = Adopt(Sections::Of(elf, ".dwo"), skeleton);
                         return unit != nullptr;
                       });
  return unit;
}

Unit* SplitUnits::Adopt(Sections sections, const Unit& skeleton) {
  DwarfFile& file = split_files_.emplace_back(std::move(sections), skeleton.file().first_code());
  for (std::optional<uint64_t> offset = 0; offset; offset = file.NextUnit(*offset)) {
    Unit* unit = file.UnitAt(*offset);
    if (unit != nullptr && unit->dwo_id() == skeleton.dwo_id()) {
      unit->set_skeleton(skeleton);
      return unit;
    }
  }
  split_files_.pop_back();
  return nullptr;
}

}  // namespace unspool::dwarf
