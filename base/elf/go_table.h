#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/elf/go_module.h"

namespace unspool {

struct GoFunction {
  ElfRange range;  // With the padding that follows it.
  std::string_view name;
  // It sets the stack pointer in a way that its table of depths cannot express. Known from Go 1.17.
  bool writes_sp = false;
  ByteSpan record;  // The runtime's `_func`, after its entry address.
};

struct GoSourceFrame {
  std::string_view function;
  std::string_view file;  // Empty if unknown, as `line` is then 0.
  int32_t line = 0;
};

// The table by which Go's runtime walks and names its own stacks, so that no stripping removes it.
// It reads Go 1.16 and later. Its views last as long as the ElfFile. Threads may share it.
class GoTable {
 public:
  // Nothing if the file holds no Go code, which is quick to tell, or if its table is damaged.
  static std::optional<GoTable> Find(const ElfFile& elf);

  size_t size() const { return module_.function_count; }
  // `index` is less than size().
  ElfAddress EntryOf(size_t index) const;

  // With cgo this may be C code that Go's own linker listed, which has a name but nothing else.
  std::optional<GoFunction> FunctionAt(ElfAddress address) const;

  // The bytes between the stack pointer and the return address, before the instruction there runs.
  std::optional<int32_t> StackDepthAt(const GoFunction& function, ElfAddress address) const;

  // Innermost first: any inlined functions, then the one that holds them. Empty outside Go code.
  std::vector<GoSourceFrame> FramesAt(ElfAddress address) const;

 private:
  GoTable(const ElfFile& elf, const GoModule& module) : elf_(&elf), module_(module) {}

  uint64_t IndexWord(size_t position) const;
  std::optional<int32_t> ValueAt(uint32_t table, uint64_t offset_in_function) const;
  std::string_view NameAt(uint32_t offset) const;
  GoSourceFrame Locate(const GoFunction& function, uint64_t offset) const;
  ByteSpan InlineTreeOf(const GoFunction& function) const;

  const ElfFile* elf_;
  GoModule module_;
};

}  // namespace unspool
