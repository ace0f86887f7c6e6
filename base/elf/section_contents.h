#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/elf/elf_file.h"

namespace unspool {

// A section's bytes as its producer wrote them. It must not outlive the ElfFile.
struct SectionContents {
  ByteSpan bytes;
  std::shared_ptr<const void> storage;  // Holds `bytes` if they are not the file's own.
};

// The payload of a section compressed with zlib or zstd, or in GNU's older `.zdebug_` form.
class CompressedSection {
 public:
  static constexpr uint64_t kLargestSize = uint64_t{4} << 30;

  static bool IsCompressed(const ElfSection& section);
  // Refuses a declared size that is over the limit, or that the payload could not give.
  static absl::StatusOr<CompressedSection> Parse(const ElfSection& section);

  uint64_t size() const { return size_; }
  // `out` has size() bytes.
  absl::Status Decompress(std::span<uint8_t> out) const;

 private:
  CompressedSection() = default;

  std::string_view name_;
  ByteSpan payload_;
  uint64_t size_ = 0;
  bool is_zstd_ = false;
};

// Finds `.debug_x` under that name or as `.zdebug_x`. Null unless it has contents.
const ElfSection* FindDebugSection(const ElfFile& elf, std::string_view name);

absl::StatusOr<SectionContents> ReadSection(const ElfSection& section);

// Both of the above. A section that the file lacks has no bytes, and is no error.
absl::StatusOr<SectionContents> ReadSection(const ElfFile& elf, std::string_view name);

}  // namespace unspool
