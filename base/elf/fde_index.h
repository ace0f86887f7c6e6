#pragma once

#include <memory>
#include <optional>

#include "base/address.h"
#include "base/elf/cfi_records.h"
#include "base/elf/elf_file.h"

namespace unspool {

// Finds the call frame information for an address, in .eh_frame and then in .debug_frame. It is
// cheap to construct: the linker's search table is used in place, and anything else is indexed or
// inflated when first needed. For one thread at a time.
class FdeIndex {
 public:
  explicit FdeIndex(std::shared_ptr<const ElfFile> elf);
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
  mutable std::unique_ptr<SortedFdes> eh_frame_;
  mutable std::unique_ptr<SortedFdes> debug_frame_;
};

}  // namespace unspool
