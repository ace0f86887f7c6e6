#include "base/elf/debug_links.h"

#include <libdeflate.h>
#include <lzma.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "base/text.h"

namespace unspool {
namespace {

std::string HexOf(ByteSpan bytes) { return absl::BytesToHexString(ToAbsl(AsText(bytes))); }

}  // namespace

std::optional<DebugLink> DebugLink::Of(const ElfFile& elf) {
  const ElfSection* section = elf.FindSection(".gnu_debuglink");
  if (section == nullptr) return std::nullopt;
  ByteReader reader(section->bytes);
  const std::string_view name = reader.ReadCString();
  reader.Skip(-reader.offset() % sizeof(uint32_t));
  const auto checksum = reader.Read<uint32_t>();
  if (!reader.ok() || name.empty()) return std::nullopt;
  return DebugLink{std::string(name), checksum};
}

bool DebugLink::ChecksumMatches(const ElfFile& candidate) const {
  return libdeflate_crc32(0, candidate.bytes().data(), candidate.bytes().size()) == checksum;
}

std::optional<SupplementLink> SupplementLink::Of(const ElfFile& elf) {
  if (const ElfSection* section = elf.FindSection(".gnu_debugaltlink")) {
    ByteReader reader(section->bytes);
    return SupplementLink{std::string(reader.ReadCString()),
                          HexOf(reader.Take(reader.remaining()))};
  }
  if (const ElfSection* section = elf.FindSection(".debug_sup")) {
    ByteReader reader(section->bytes, 3);  // After a version, and whether this is the supplement.
    return SupplementLink{std::string(reader.ReadCString()),
                          HexOf(reader.Take(reader.ReadUleb128()))};
  }
  return std::nullopt;
}

bool SupplementLink::Matches(const ElfFile& candidate) const {
  // In DWARF 5's form the supplement has no build ID, and links to no path under the same ID.
  const std::optional<SupplementLink> own = Of(candidate);
  return !id.empty() && (own && own->path.empty() ? own->id : candidate.build_id()) == id;
}

ElfFile::Opened UnpackMiniDebugInfo(const ElfFile& elf) {
  constexpr size_t kLargestSize = 256 << 20;
  const ElfSection* section = elf.FindSection(".gnu_debugdata");
  if (section == nullptr || section->bytes.empty()) return nullptr;
  lzma_stream stream = LZMA_STREAM_INIT;
  const absl::Cleanup end = [&stream] { lzma_end(&stream); };
  lzma_ret result = lzma_stream_decoder(&stream, kLargestSize, 0);
  stream.next_in = section->bytes.data();
  stream.avail_in = section->bytes.size();
  std::vector<uint8_t> bytes;
  while (result == LZMA_OK && bytes.size() < kLargestSize) {
    bytes.resize(std::min(kLargestSize, 2 * stream.total_out + (64 << 10)));
    stream.next_out = bytes.data() + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    result = lzma_code(&stream, LZMA_FINISH);
  }
  if (result == LZMA_OK) return absl::OutOfRangeError("it unpacks to more than 256 MiB");
  if (result != LZMA_STREAM_END) return absl::DataLossError("it does not decompress");
  bytes.resize(stream.total_out);
  return ElfFile::FromBytes(std::move(bytes));
}

}  // namespace unspool
