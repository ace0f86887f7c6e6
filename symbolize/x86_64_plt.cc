#include "symbolize/x86_64_plt.h"

#include "base/elf/symbols.h"

namespace unspool {
namespace {

constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kBoundPrefix = "\xf2";
constexpr std::string_view kJumpThroughSlot = "\xff\x25";  // jmp *offset(%rip)
constexpr std::string_view kPush = "\x68";                 // push $number
constexpr std::string_view kMoveToR11 = "\x41\xbb";        // mov $number, %r11d, by mold

// A stub tells its relocation by the slot that it jumps through, or by its number.
struct StubTarget {
  std::optional<ElfAddress> slot;
  std::optional<uint32_t> number;
};

StubTarget DecodeStub(ByteSpan code, ElfAddress start) {
  ByteReader reader(code);
  const auto accept = [&](std::string_view opcode) {
    const bool found = AsText(code.subspan(reader.offset())).starts_with(opcode);
    if (found) reader.Skip(opcode.size());
    return found;
  };
  StubTarget target;
  accept(kEndbr64);
  if (accept(kPush) || accept(kMoveToR11)) target.number = reader.Read<uint32_t>();
  accept(kBoundPrefix);
  if (accept(kJumpThroughSlot)) {
    const int64_t offset = reader.Read<int32_t>();
    target.slot = start + reader.offset() + offset;
  }
  return target;
}

std::optional<Elf64_Rela> FindRelocation(const ElfFile& elf, const StubTarget& target) {
  for (const std::string_view name : {".rela.plt", ".rela.dyn"}) {
    const ElfSection* section = elf.FindSection(name);
    if (section == nullptr) continue;
    ByteReader reader(section->bytes);
    for (uint32_t number = 0; reader.remaining() >= sizeof(Elf64_Rela); ++number) {
      const auto entry = reader.Read<Elf64_Rela>();
      if (target.slot ? target.slot->value() == entry.r_offset : target.number == number) {
        return entry;
      }
    }
    if (!target.slot) break;
  }
  return std::nullopt;
}

// Stubs that are never bound lazily take 8 bytes, unless they begin with endbr64.
uint64_t StubSize(const ElfSection& section) {
  const std::string_view code = AsText(section.bytes);
  return code.starts_with(kJumpThroughSlot) && code.size() >= 8 && code.substr(6, 2) == "\x66\x90"
             ? 8
             : 16;
}

}  // namespace

std::optional<PltStub> FindPltStub(const ElfFile& elf, ElfAddress address) {
  for (const ElfSection& section : elf.sections()) {
    if (!section.range.Contains(address)) continue;
    if (!section.name.starts_with(".plt") && section.name != ".iplt") continue;
    const uint64_t size = StubSize(section);
    const uint64_t offset = (address - section.range.start) / size * size;
    PltStub stub{.start = section.range.start + offset};
    const auto relocation =
        FindRelocation(elf, DecodeStub(Slice(section.bytes, offset, size), stub.start));
    if (!relocation) return stub;
    const SymbolTable symbols = SymbolTable::Dynamic(elf);
    if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
      stub.resolver = ElfAddress(relocation->r_addend);
    } else if (ELF64_R_SYM(relocation->r_info) < symbols.size()) {
      stub.symbol = symbols.NameOf(symbols[ELF64_R_SYM(relocation->r_info)]);
    }
    return stub;
  }
  return std::nullopt;
}

}  // namespace unspool
