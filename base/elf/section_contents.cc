#include "base/elf/section_contents.h"

#define ZLIB_CONST
#include <elf.h>
#include <endian.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace unspool {
namespace {

constexpr uint32_t kElfCompressZstd = 2;  // Newer than Debian 12's <elf.h>.
// The most that one byte of each format can stand for.
constexpr uint64_t kBestZlibRatio = 1032;
constexpr uint64_t kBestZstdRatio = 32768;

constexpr std::string_view kNoRoom = "is too large for the memory at hand";
constexpr std::string_view kNotDecompressed = "does not decompress";

bool InflateAll(ByteSpan payload, std::span<uint8_t> out) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater != nullptr &&
         libdeflate_zlib_decompress(inflater.get(), payload.data(), payload.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

// libdeflate is nearly three times as fast as zlib, but cannot stop part of the way.
bool InflateStart(ByteSpan payload, std::span<uint8_t> out) {
  uLongf size = out.size();
  return uncompress(out.data(), &size, payload.data(), payload.size()) == Z_BUF_ERROR &&
         size == out.size();
}

bool UnzstdAll(ByteSpan payload, std::span<uint8_t> out) {
  return ZSTD_decompress(out.data(), out.size(), payload.data(), payload.size()) == out.size();
}

bool UnzstdStart(ByteSpan payload, std::span<uint8_t> out) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> stream(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer from{payload.data(), payload.size(), 0};
  ZSTD_outBuffer to{out.data(), out.size(), 0};
  // Linkers write a section as many frames, and a call stops at the end of each.
  while (stream != nullptr && to.pos < to.size && from.pos < from.size &&
         ZSTD_isError(ZSTD_decompressStream(stream.get(), &to, &from)) == 0) {
  }
  return to.pos == to.size;
}

// A mapping of its own takes no memory for what is never written.
std::shared_ptr<uint8_t> Reserve(size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<uint8_t*>(start), [size](uint8_t* address) { munmap(address, size); }};
}

}  // namespace

LazySection::LazySection(const ElfFile& elf, std::string_view name) : elf_(&elf) {
  const ElfSection* section = FindDebugSection(elf, name);
  if (section == nullptr) return;
  name_ = section->name;
  ByteReader reader(section->bytes);
  if ((section->flags & SHF_COMPRESSED) != 0) {
    const auto header = reader.Read<Elf64_Chdr>();
    size_ = header.ch_size;
    is_zstd_ = header.ch_type == kElfCompressZstd;
    if (!is_zstd_ && header.ch_type != ELFCOMPRESS_ZLIB) {
      Fail("is compressed in an unknown way");
      return;
    }
  } else if (name_.starts_with(".zdebug_") && AsText(reader.Take(4)) == "ZLIB") {
    size_ = be64toh(reader.Read<uint64_t>());
  } else {
    *this = LazySection(section->bytes);
    return;
  }
  payload_ = reader.Take(reader.remaining());
  const uint64_t ratio = is_zstd_ ? kBestZstdRatio : kBestZlibRatio;
  if (size_ > std::min(kLargestSize, payload_.size() * ratio)) {
    Fail(absl::StrFormat("declares a size of %d bytes, which is too large", size_));
  }
  if (size_ == 0) payload_ = {};
}

void LazySection::Decompress(uint64_t end) {
  std::optional<CacheEntry> cache = FindCacheEntry();
  if (cache && (contents_.storage = cache->Load()) != nullptr) {
    contents_.bytes = {contents_.storage.get(), size_};
    payload_ = {};
    return;
  }
  // Each attempt starts over, so each goes much further, and all together cost less than the whole.
  constexpr uint64_t kSlack = 16 << 10;
  const uint64_t reach = std::max(std::min(end, size_) + kSlack, 4 * contents_.bytes.size());
  reach > size_ / 8 ? DecompressAll(cache) : DecompressStart(reach);
}

void LazySection::DecompressStart(uint64_t size) {
  if (start_ == nullptr) start_ = Reserve(size_);
  if (start_ == nullptr) return Fail(kNoRoom);
  const std::span out(start_.get(), size);
  if (!(is_zstd_ ? UnzstdStart : InflateStart)(payload_, out)) return Fail(kNotDecompressed);
  contents_.bytes = out;
}

void LazySection::DecompressAll(std::optional<CacheEntry>& cache) {
  if (cache) contents_.storage = cache->Begin();
  const bool is_in_cache = contents_.storage != nullptr;
  if (!is_in_cache) contents_.storage = Reserve(size_);
  if (contents_.storage == nullptr) return Fail(kNoRoom);
  const std::span out(contents_.storage.get(), size_);
  // Without huge pages, page faults cost nearly as much as inflating.
  madvise(out.data(), out.size(), MADV_HUGEPAGE);
  if (!(is_zstd_ ? UnzstdAll : InflateAll)(payload_, out)) return Fail(kNotDecompressed);
  if (is_in_cache && !elf_->Changed()) cache->Commit();
  contents_.bytes = out;
  payload_ = {};
}

std::optional<CacheEntry> LazySection::FindCacheEntry() const {
  constexpr uint64_t kSmallestCached = 512 << 10;  // About a millisecond's work.
  if (size_ < kSmallestCached || elf_->build_id().empty()) return std::nullopt;
  // Tools rewrite a build's DWARF. The payload's end tells, since zlib puts a checksum there.
  const ByteSpan end = payload_.last(std::min<size_t>(payload_.size(), 4096));
  return CacheEntry(absl::StrFormat("%s%s-%d-%08x", elf_->build_id(), name_, payload_.size(),
                                    libdeflate_crc32(0, end.data(), end.size())),
                    size_);
}

void LazySection::Fail(std::string_view problem) {
  status_ = absl::DataLossError(absl::StrFormat("%s %s", name_, problem));
  payload_ = {};
  size_ = contents_.bytes.size();
}

const ElfSection* FindDebugSection(const ElfFile& elf, std::string_view name) {
  const std::string old_name = std::string(".z").append(name.substr(1));
  // In a .dwo file, gcc puts each type unit in a section of the same name before the main one.
  const ElfSection* found = nullptr;
  for (const ElfSection& section : elf.sections()) {
    if ((section.name == name || section.name == old_name) && !section.bytes.empty()) {
      found = &section;
    }
  }
  return found;
}

absl::StatusOr<SectionContents> ReadSection(const ElfFile& elf, std::string_view name) {
  LazySection section(elf, name);
  section.All();
  RETURN_IF_ERROR(section.status());
  return section.contents();
}

}  // namespace unspool
