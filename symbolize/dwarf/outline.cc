#include "symbolize/dwarf/outline.h"

#include <dwarf.h>

#include "symbolize/dwarf/code_ranges.h"
#include "symbolize/dwarf/dwarf_file.h"

namespace unspool::dwarf {
namespace {

bool IsScope(uint16_t tag) {
  return tag == DW_TAG_subprogram || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
         tag == DW_TAG_namespace || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
         tag == DW_TAG_module;
}

// Takes an entry with all that is under it, by one jump if gcc noted where its sibling is.
void SkipTree(const Unit& unit, const Abbreviation& top, ByteReader& reader) {
  size_t depth = 0;
  for (const Abbreviation* entry = &top; reader.ok(); entry = unit.ReadCode(reader)) {
    if (entry == nullptr) {
      --depth;
    } else if (entry->has_children() && entry->Has(Attribute::kSibling)) {
      const Value sibling = entry->Read(reader)[Attribute::kSibling];
      const uint64_t next = sibling.number + (sibling.form == DW_FORM_ref_addr ? 0 : unit.offset());
      next > reader.offset() ? reader.Seek(next) : reader.Fail();
    } else {
      entry->Skip(reader);
      depth += entry->has_children();
    }
    if (depth == 0) return;
  }
}

}  // namespace

Outline::Outline(const Unit& unit) {
  std::vector<RangeMap<uint64_t>::Entry> functions;
  std::vector<uint32_t> outer_scopes;  // For each entry whose children are being read.
  uint32_t scope = kNoScope;
  uint64_t last_named = 0;
  ByteReader reader = unit.ReaderAtRoot();
  do {
    const uint64_t offset = reader.offset();
    const Abbreviation* entry = unit.ReadCode(reader);
    if (entry == nullptr) {
      if (outer_scopes.empty()) break;
      if (scope != outer_scopes.back()) {
        scopes_[scope].end = offset;
        // Most hold only parameters or data, which are never named.
        if (scopes_[scope].offset == last_named) scopes_.pop_back();
      }
      scope = outer_scopes.back();
      outer_scopes.pop_back();
      continue;
    }
    if (entry->tag() == DW_TAG_inlined_subroutine) {
      SkipTree(unit, *entry, reader);
      continue;
    }
    if (entry->tag() == DW_TAG_subprogram && HasCode(*entry)) {
      ForEachRange(unit, entry->Read(reader), [&](ElfRange range) {
        functions.push_back({range, offset});
      });
    } else {
      entry->Skip(reader);
    }
    if (IsScope(entry->tag())) last_named = offset;
    if (!entry->has_children()) continue;
    outer_scopes.push_back(scope);
    if (IsScope(entry->tag())) {
      scopes_.push_back({.offset = offset, .end = offset, .parent = scope, .tag = entry->tag()});
      scope = scopes_.size() - 1;
    }
  } while (!reader.at_end() && !outer_scopes.empty());
  if (!reader.ok()) unit.file().MarkDamaged();
  functions_ = RangeMap<uint64_t>(std::move(functions));
}

const Outline::Scope* Outline::ScopeAround(uint64_t offset) const {
  const auto next = std::ranges::lower_bound(scopes_, offset, {}, &Scope::offset);
  uint32_t scope = next == scopes_.begin() ? kNoScope : next - scopes_.begin() - 1;
  while (scope != kNoScope && scopes_[scope].end <= offset) scope = scopes_[scope].parent;
  return scope == kNoScope ? nullptr : &scopes_[scope];
}

InlineTree::InlineTree(const Unit& unit, uint64_t function_offset) {
  std::vector<RangeMap<uint32_t>::Entry> ranges;
  std::vector<uint32_t> callers;  // For each entry whose children are being read.
  ByteReader reader = unit.ReaderAt(function_offset);
  do {
    const uint64_t offset = reader.offset();
    const Abbreviation* entry = unit.ReadCode(reader);
    uint32_t call = callers.empty() ? kNoCall : callers.back();
    if (entry == nullptr) {
      if (!callers.empty()) callers.pop_back();
      continue;
    }
    if (entry->tag() == DW_TAG_inlined_subroutine) {
      const Die die = entry->Read(reader);
      const Value file = die[Attribute::kCallFile];
      calls_.push_back({.offset = offset,
                        .file = file ? file.number : UINT64_MAX,
                        .line = static_cast<uint32_t>(die[Attribute::kCallLine].number),
                        .caller = call});
      call = calls_.size() - 1;
      ForEachRange(unit, die, [&](ElfRange range) { ranges.push_back({range, call}); });
    } else if (IsScope(entry->tag()) && offset != function_offset) {
      SkipTree(unit, *entry, reader);
      continue;
    } else {
      entry->Skip(reader);
    }
    if (entry->has_children()) callers.push_back(call);
  } while (reader.ok() && !callers.empty());
  std::ranges::reverse(ranges);  // So that a call wins over its caller.
  innermost_ = RangeMap<uint32_t>(std::move(ranges));
}

std::vector<InlineTree::Call> InlineTree::CallsAt(ElfAddress address) const {
  constexpr size_t kDeepest = 1024;
  std::vector<Call> calls;
  const uint32_t* innermost = innermost_.Find(address);
  for (uint32_t call = innermost != nullptr ? *innermost : kNoCall; call != kNoCall;
       call = calls.back().caller) {
    if (calls.size() == kDeepest) return {};
    calls.push_back(calls_[call]);
  }
  return calls;
}

}  // namespace unspool::dwarf
