#include "unwind/runtimes/v8/x86_64_builtins.h"

#include <algorithm>

#include "base/elf/symbols.h"

namespace unspool::v8 {
namespace {

constexpr std::string_view kBlobSymbol = "v8_Default_embedded_blob_code_";
constexpr std::string_view kBlobSizeSymbol = "v8_Default_embedded_blob_code_size_";
constexpr std::string_view kSizesSymbol = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";

// A stripped binary still exports two functions, of one instruction each, that return the blob's
// address and its size. This is the address that such an instruction names.
std::optional<ElfAddress> AddressInGetter(const ElfFile& elf, std::string_view name) {
  const std::optional<ElfRange> getter = SymbolTable::Dynamic(elf).Find(name);
  if (!getter) return std::nullopt;
  const ByteSpan code = Slice(elf.BytesAt(getter->start), 0, getter->size());
  const size_t start = AsText(code).starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  const std::string_view text = AsText(code).substr(start);
  if (text.starts_with("\xb8")) {  // mov eax, imm32
    return ElfAddress(ByteReader(code, start + 1).Read<uint32_t>());
  }
  for (const std::string_view relative : {"\x48\x8d\x05", "\x8b\x05"}) {  // lea rax or mov eax
    if (!text.starts_with(relative)) continue;
    ByteReader reader(code, start + relative.size());
    const auto displacement = reader.Read<int32_t>();
    return getter->start + reader.offset() + displacement;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Builtins> Builtins::Find(const ElfFile& elf) {
  Builtins builtins;
  auto start = AddressInGetter(elf, "_ZN2v88internal23DefaultEmbeddedBlobCodeEv");
  auto size_at = AddressInGetter(elf, "_ZN2v88internal27DefaultEmbeddedBlobCodeSizeEv");
  std::optional<ElfRange> sizes = SymbolTable::Dynamic(elf).Find(kSizesSymbol);
  const SymbolTable symbols = SymbolTable::Full(elf);
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Elf64_Sym symbol = symbols[i];
    if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    const std::string_view name = symbols.NameOf(symbol);
    const ElfRange range{ElfAddress(symbol.st_value), ElfAddress(symbol.st_value + symbol.st_size)};
    if (name == kBlobSymbol) start = range.start;
    if (name == kBlobSizeSymbol) size_at = range.start;
    if (name == kSizesSymbol) sizes = range;
    if (name.starts_with("Builtins_") && name.ends_with("Handler")) {
      builtins.handlers_.push_back(range);
    }
  }
  if (!start || !size_at) return std::nullopt;
  builtins.code_ =
      Slice(elf.BytesAt(*start), 0, ByteReader(elf.BytesAt(*size_at)).Read<uint32_t>());
  if (builtins.code_.empty()) return std::nullopt;
  builtins.range_ = {*start, *start + builtins.code_.size()};
  if (sizes) builtins.bytecode_sizes_ = Slice(elf.BytesAt(sizes->start), 0, sizes->size());
  std::ranges::sort(builtins.handlers_, {}, &ElfRange::start);
  return builtins;
}

Builtins::Site Builtins::SiteAt(ElfAddress pc) {
  const auto [known, is_new] = sites_.try_emplace(pc);
  Site& site = known->second;
  if (!is_new) return site;
  const uint64_t offset = pc - range_.start;
  // call rcx; then mov r12, [rbp - 32], which reloads the bytecode array.
  site.is_dispatch = AsText(Slice(code_, offset - 2, 6)) == "\xff\xd1\x4c\x8b\x65\xe0";
  if (!site.is_dispatch)
    site.shape = ShapeAt(code_, offset, Calls::kProveNothing, Jumps::kMayLeave);
  const auto after = std::ranges::upper_bound(handlers_, pc, {}, &ElfRange::start);
  site.is_in_handler = after != handlers_.begin() && std::prev(after)->Contains(pc);
  return site;
}

}  // namespace unspool::v8
