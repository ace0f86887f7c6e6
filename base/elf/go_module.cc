#include "base/elf/go_module.h"

#include <elf.h>

#include <vector>

#include "base/elf/symbols.h"

namespace unspool {
namespace {

// Reads pointers as the loader would leave them at a bias of zero. lld writes nothing in the place
// of one that has a relocation.
class RelocatedData {
 public:
  explicit RelocatedData(const ElfFile& elf) : elf_(elf) {
    if (const std::optional<uint64_t> address = DynamicValue(elf, DT_RELA)) {
      relocations_ =
          Slice(elf.BytesAt(ElfAddress(*address)), 0, DynamicValue(elf, DT_RELASZ).value_or(0));
    }
  }

  uint64_t Number(ElfAddress base, size_t word) const {
    return ByteReader(elf_.BytesAt(base), word * sizeof(uint64_t)).Read<uint64_t>();
  }

  ElfAddress Pointer(ElfAddress base, size_t word) const {
    if (const uint64_t stored = Number(base, word)) return ElfAddress(stored);
    const uint64_t place = base.value() + word * sizeof(uint64_t);
    for (ByteReader reader(relocations_); !reader.at_end();) {
      const auto relocation = reader.Read<Elf64_Rela>();
      if (relocation.r_offset == place) return ElfAddress(relocation.r_addend);
    }
    return {};
  }

  // The first few places that point to `target`.
  std::vector<ElfAddress> FindPointersTo(ElfAddress target) const {
    constexpr size_t kMostPlaces = 8;
    std::vector<ElfAddress> places;
    for (ByteReader reader(relocations_); !reader.at_end() && places.size() < kMostPlaces;) {
      const auto relocation = reader.Read<Elf64_Rela>();
      if (ElfAddress(relocation.r_addend) == target) places.emplace_back(relocation.r_offset);
    }
    const std::string_view pointer(reinterpret_cast<const char*>(&target), sizeof target);
    for (const ElfSegment& segment : elf_.segments()) {
      if (segment.type != PT_LOAD || (segment.flags & PF_W) == 0) continue;
      const std::string_view data = AsText(segment.bytes);
      for (size_t at = data.find(pointer); at != data.npos && places.size() < kMostPlaces;
           at = data.find(pointer, at + 1)) {
        places.push_back(segment.range.start + at);
      }
    }
    return places;
  }

 private:
  const ElfFile& elf_;
  ByteSpan relocations_;
};

// Fills in what only the runtime's `moduledata` tells. Nothing points to that in a stripped file,
// but it starts with pointers to the table's header and to its names.
void ReadModuleData(const ElfFile& elf, ElfAddress header, ElfAddress names, GoModule& module) {
  constexpr size_t kHeaderTextWord = 3;  // Zero from Go 1.26.
  constexpr size_t kTextWord = 22;
  // Releases add fields before the base of function data, so it is found from the slice of text
  // sections that follows it. Go 1.26 put one more pointer between the two.
  constexpr size_t kFirstSectionsWord = 39;
  constexpr size_t kLastSectionsWord = 56;
  constexpr size_t kSectionStartWord = 2;

  const RelocatedData data(elf);
  module.text = data.Pointer(header, kHeaderTextWord);
  const size_t distance = module.text == ElfAddress() ? 2 : 1;
  for (const ElfAddress place : data.FindPointersTo(header)) {
    if (data.Pointer(place, 1) != names) continue;
    module.text = data.Pointer(place, kTextWord);
    for (size_t word = kFirstSectionsWord; word <= kLastSectionsWord; ++word) {
      if (data.Number(place, word + 1) == 1 && data.Number(place, word + 2) == 1 &&
          data.Pointer(data.Pointer(place, word), kSectionStartWord) == module.text) {
        module.function_data = data.Pointer(place, word - distance);
        break;
      }
    }
    return;
  }
}

// The header's fields alone, if they are plausible.
std::optional<GoModule> ParseGoHeader(ByteSpan table) {
  using Format = GoModule::Format;
  ByteReader reader(table);
  GoModule module{.format = reader.Read<Format>()};
  if (module.format != Format::k116 && module.format != Format::k118 &&
      module.format != Format::k120) {
    return std::nullopt;
  }
  reader.Skip(4);
  module.function_count = reader.Read<uint64_t>();
  reader.Skip(module.format == Format::k116 ? 8 : 16);
  uint64_t previous = reader.offset();
  for (ByteSpan* part : {&module.names, &module.files_by_unit, &module.file_names,
                         &module.value_tables, &module.functions}) {
    const auto offset = reader.Read<uint64_t>();
    if (offset < previous || offset >= table.size()) return std::nullopt;
    *part = table.subspan(offset);
    previous = offset;
  }
  if (module.function_count == 0 || module.function_count > module.functions.size() / 8) {
    return std::nullopt;
  }
  return module;
}

// An external linker may merge the table into .data.rel.ro, and section headers may be gone.
std::optional<ElfAddress> SearchForGoHeader(const ElfFile& elf) {
  // The rest of the magic number, padding, the shortest instruction and the size of a pointer.
  constexpr std::string_view kAfterFirstByte("\xff\xff\xff\0\0\1\x08", 7);
  for (const ElfSegment& segment : elf.segments()) {
    if (segment.type != PT_LOAD) continue;
    const std::string_view data = AsText(segment.bytes);
    for (size_t at = 0; (at = data.find(kAfterFirstByte, at + 1)) != data.npos;) {
      if (ParseGoHeader(segment.bytes.subspan(at - 1))) return segment.range.start + (at - 1);
    }
  }
  return std::nullopt;
}

std::optional<ElfAddress> FindGoHeader(const ElfFile& elf) {
  for (const std::string_view name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const ElfSection* section = elf.FindSection(name)) return section->range.start;
  }
  const bool may_be_go = elf.sections().size() <= 1 || elf.FindSection(".go.buildinfo") != nullptr;
  return may_be_go ? SearchForGoHeader(elf) : std::nullopt;
}

}  // namespace

std::optional<GoModule> FindGoModule(const ElfFile& elf) {
  const std::optional<ElfAddress> header = elf.is_64_bit() ? FindGoHeader(elf) : std::nullopt;
  if (!header) return std::nullopt;
  const ByteSpan table = elf.BytesAt(*header);
  std::optional<GoModule> module = ParseGoHeader(table);
  if (!module || module->format == GoModule::Format::k116) return module;
  ReadModuleData(elf, *header, *header + (module->names.data() - table.data()), *module);
  return module->text != ElfAddress() ? module : std::nullopt;
}

}  // namespace unspool
