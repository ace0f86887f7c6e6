#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/address.h"
#include "base/elf/cfi_records.h"
#include "base/elf/elf_file.h"

namespace unspool {

using DebugFileFinder = std::function<std::shared_ptr<const ElfFile>()>;

// Finds the call frame information for an address, in .eh_frame and then in .debug_frame. It is
// cheap to construct: the linker's search table is used in place, and anything else is indexed or
// inflated when first needed. For one thread at a time.
class FdeIndex {
 public:
  // `strip` moves .debug_frame to the debug file. The finder is asked once at most, and may give
  // null.
  explicit FdeIndex(std::shared_ptr<const ElfFile> elf, DebugFileFinder find_debug_file = {});
  FdeIndex(FdeIndex&&) noexcept;
  ~FdeIndex();

  // The record that covers `address`. Its bytes live as long as this index.
  std::optional<Fde> Find(ElfAddress address) const;
  std::optional<ElfRange> FunctionAt(ElfAddress address) const;
  // The lowest start of a function above `address`.
  std::optional<ElfAddress> NextFunctionStart(ElfAddress address) const;

 private:
  class SortedFdes;

  const SortedFdes& eh_frame() const;
  const SortedFdes& debug_frame() const;

  std::shared_ptr<const ElfFile> elf_;
  DebugFileFinder find_debug_file_;
  mutable std::unique_ptr<SortedFdes> eh_frame_;
  mutable std::unique_ptr<SortedFdes> debug_frame_;
};

}  // namespace unspool
