#include "base/elf/section_contents.h"

#include <elf.h>
#include <endian.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "absl/strings/str_format.h"
#include "base/file.h"
#include "base/status_macros.h"

namespace unspool {
namespace {

constexpr uint32_t kElfCompressZstd = 2;  // Newer than Debian 12's <elf.h>.
// The most that one byte of each format can stand for.
constexpr uint64_t kBestZlibRatio = 1032;
constexpr uint64_t kBestZstdRatio = 32768;

}  // namespace

bool CompressedSection::IsCompressed(const ElfSection& section) {
  return (section.flags & SHF_COMPRESSED) != 0 ||
         (section.name.starts_with(".zdebug_") && AsText(section.bytes).starts_with("ZLIB"));
}

absl::StatusOr<CompressedSection> CompressedSection::Parse(const ElfSection& section) {
  CompressedSection result;
  result.name_ = section.name;
  ByteReader reader(section.bytes);
  if ((section.flags & SHF_COMPRESSED) != 0) {
    const auto header = reader.Read<Elf64_Chdr>();
    result.size_ = header.ch_size;
    result.is_zstd_ = header.ch_type == kElfCompressZstd;
    if (!result.is_zstd_ && header.ch_type != ELFCOMPRESS_ZLIB) {
      return absl::DataLossError(section.name + " is compressed in an unknown way");
    }
  } else {
    reader.Skip(4);
    result.size_ = be64toh(reader.Read<uint64_t>());
  }
  result.payload_ = reader.Take(reader.remaining());
  const uint64_t ratio = result.is_zstd_ ? kBestZstdRatio : kBestZlibRatio;
  if (result.size_ > std::min(kLargestSize, result.payload_.size() * ratio)) {
    return absl::DataLossError(absl::StrFormat("%s declares a size of %d bytes, which is too large",
                                               section.name, result.size_));
  }
  return result;
}

absl::Status CompressedSection::Decompress(std::span<uint8_t> out) const {
  bool ok = false;
  if (is_zstd_) {
    ok = ZSTD_decompress(out.data(), out.size(), payload_.data(), payload_.size()) == out.size();
  } else {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    ok = inflater != nullptr &&
         libdeflate_zlib_decompress(inflater.get(), payload_.data(), payload_.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
  }
  return ok ? absl::OkStatus()
            : absl::DataLossError(absl::StrFormat("%s does not decompress", name_));
}

const ElfSection* FindDebugSection(const ElfFile& elf, std::string_view name) {
  const ElfSection* section = elf.FindSection(name);
  if (section == nullptr && name.starts_with(".debug_")) {
    section = elf.FindSection(std::string(".z").append(name.substr(1)));
  }
  return section != nullptr && !section->bytes.empty() ? section : nullptr;
}

absl::StatusOr<SectionContents> ReadSection(const ElfSection& section) {
  if (!CompressedSection::IsCompressed(section)) return SectionContents{.bytes = section.bytes};
  ASSIGN_OR_RETURN(const CompressedSection compressed, CompressedSection::Parse(section));
  const size_t size = compressed.size();
  if (size == 0) return SectionContents();
  // A mapping of its own takes no memory for a size that proves false, and can have huge pages,
  // without which page faults cost nearly as much as inflating.
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return ErrnoError("no room to decompress " + section.name);
  std::shared_ptr<void> storage(start, [size](void* address) { munmap(address, size); });
  madvise(start, size, MADV_HUGEPAGE);
  const std::span out(static_cast<uint8_t*>(start), size);
  RETURN_IF_ERROR(compressed.Decompress(out));
  return SectionContents{.bytes = out, .storage = std::move(storage)};
}

absl::StatusOr<SectionContents> ReadSection(const ElfFile& elf, std::string_view name) {
  const ElfSection* section = FindDebugSection(elf, name);
  return section != nullptr ? ReadSection(*section) : SectionContents();
}

}  // namespace unspool
