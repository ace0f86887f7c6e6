#include "unwind/runtimes/v8/x86_64_builtins.h"

#include <algorithm>

#include "base/elf/fde_index.h"
#include "base/elf/symbols.h"
#include "base/partition_point.h"

namespace unspool::v8 {
namespace {

// call rcx; then mov r12, [rbp - 32], which reloads the bytecode array.
constexpr std::string_view kDispatch = "\xff\xd1\x4c\x8b\x65\xe0";
constexpr std::string_view kSizesSymbol = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";

// The builtins are the one long run of code that has no unwind rules and holds the interpreter.
// Their symbols may have been stripped.
std::optional<ElfRange> FindUndescribedRun(const std::shared_ptr<const ElfFile>& elf) {
  constexpr uint64_t kStep = 256 << 10;  // A fraction of its size.
  const FdeIndex functions(elf);
  for (const ElfSegment& segment : elf->segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    for (ElfAddress probe = segment.range.start; probe < segment.range.end; probe = probe + kStep) {
      const std::optional<ElfAddress> end = functions.NextFunctionStart(probe);
      if (!end || *end - probe < kStep || functions.FunctionAt(probe)) continue;
      const ElfAddress low = probe - std::min(kStep, probe - segment.range.start);
      ElfAddress start = low + PartitionPoint(probe - low, [&](size_t offset) {
                           return functions.NextFunctionStart(low + offset) != end;
                         });
      start = functions.FunctionAt(start).value_or(ElfRange{start, start}).end;
      const ByteSpan code = Slice(elf->BytesAt(start), 0, *end - start);
      if (AsText(code).find(kDispatch) != std::string_view::npos) return ElfRange{start, *end};
    }
  }
  return std::nullopt;
}

}  // namespace

bool IsDispatch(ByteSpan code, uint64_t offset) {
  return AsText(Slice(code, offset - 2, kDispatch.size())) == kDispatch;
}

std::optional<Builtins> Builtins::Find(const std::shared_ptr<const ElfFile>& elf) {
  const std::optional<ElfRange> range = FindUndescribedRun(elf);
  if (!range) return std::nullopt;
  Builtins builtins;
  builtins.range_ = *range;
  builtins.code_ = Slice(elf->BytesAt(range->start), 0, range->size());
  std::optional<ElfRange> sizes = SymbolTable::Dynamic(*elf).Find(kSizesSymbol);
  const SymbolTable symbols = SymbolTable::Full(*elf);
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Elf64_Sym symbol = symbols[i];
    const ElfRange extent{ElfAddress(symbol.st_value),
                          ElfAddress(symbol.st_value + symbol.st_size)};
    if (range->Contains(extent.start) && symbols.NameOf(symbol).ends_with("Handler")) {
      builtins.handlers_.push_back(extent);
    } else if (!sizes && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
               symbols.NameOf(symbol) == kSizesSymbol) {
      sizes = extent;
    }
  }
  if (sizes) builtins.bytecode_sizes_ = Slice(elf->BytesAt(sizes->start), 0, sizes->size());
  std::ranges::sort(builtins.handlers_, {}, &ElfRange::start);
  return builtins;
}

Builtins::Site Builtins::SiteAt(ElfAddress pc) {
  const auto [known, is_new] = sites_.try_emplace(pc);
  Site& site = known->second;
  if (!is_new) return site;
  const uint64_t offset = pc - range_.start;
  site.is_dispatch = IsDispatch(code_, offset);
  if (!site.is_dispatch)
    site.shape = ShapeAt(code_, offset, Calls::kProveNothing, Jumps::kMayLeave);
  const auto after = std::ranges::upper_bound(handlers_, pc, {}, &ElfRange::start);
  site.is_in_handler = after != handlers_.begin() && std::prev(after)->Contains(pc);
  return site;
}

}  // namespace unspool::v8
