#include "formats/spool/spool_reader.h"

#include <libdeflate.h>
#include <zstd.h>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "formats/spool/chunk_decoder.h"
#include "formats/spool/framing.h"
#include "formats/spool/spool.pb.h"

namespace unspool {
namespace {

// Steady samples compress about tenfold. Far beyond that, a small file could fill the memory.
constexpr uint64_t kLargestExpansion = 1000;

// `allowance` is how much more the file may decompress to.
absl::Status Unpack(ByteSpan packed, uint64_t& allowance, spool::Chunk& chunk) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > spool::kLargestChunk) return absl::DataLossError("it gives no size, or over 256 MiB");
  if (size > allowance) return absl::DataLossError("the file expands over 1,000 times");
  allowance -= size;
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), size, packed.data(), packed.size()) != size ||
      !chunk.ParseFromString(plain)) {
    return absl::DataLossError("it cannot be decoded");
  }
  return absl::OkStatus();
}

absl::Status CheckVersion(uint32_t version) {
  if (version == spool::kVersion) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrFormat(
      "this recording has format version %d, and this unspool reads version %d; use a newer one",
      version, spool::kVersion));
}

}  // namespace

bool IsSpool(ByteSpan bytes) {
  // Short of the line ending, so that a file that was cut there or converted gets our message.
  return AsText(bytes).starts_with(spool::kMagic.substr(0, 6));
}

absl::StatusOr<Profile> ReadSpool(ByteSpan bytes) {
  ByteReader reader(bytes);
  const std::string_view magic = AsText(reader.Take(spool::kMagic.size()));
  const auto version = reader.Read<uint32_t>();
  if (!reader.ok()) return absl::DataLossError("the recording is cut off inside its header");
  if (magic != spool::kMagic) {
    return absl::DataLossError(
        "the recording's line endings were changed; copy it again as binary");
  }
  RETURN_IF_ERROR(CheckVersion(version));

  spool::ChunkDecoder decoder;
  uint64_t allowance = spool::kLargestChunk + kLargestExpansion * bytes.size();
  std::string notice = "the recording was cut short, or is still being written";
  bool is_finished = false;
  while (!is_finished) {
    const size_t offset = reader.offset();
    const auto header = reader.Read<spool::ChunkHeader>();
    const ByteSpan packed = reader.Take(header.size);
    if (!reader.ok() || packed.empty()) break;  // A crash can leave zeros at a file's end.
    if (libdeflate_crc32(0, packed.data(), packed.size()) != header.checksum) {
      notice = absl::StrFormat("the recording is damaged at byte %d; the rest is left out", offset);
      break;
    }
    spool::Chunk chunk;
    absl::Status status = Unpack(packed, allowance, chunk);
    if (status.ok()) status = decoder.Add(chunk);
    if (!status.ok()) {
      return absl::DataLossError(absl::StrFormat("the recording's chunk at byte %d is invalid: %s",
                                                 offset, status.message()));
    }
    is_finished = chunk.is_last();
  }
  if (is_finished && !reader.at_end()) {
    return absl::InvalidArgumentError(
        "more follows the recording's end; to merge recordings use: unspool convert A B -o FILE");
  }

  Profile profile = std::move(decoder).Finish();
  if (profile.types.empty()) {
    return absl::DataLossError("the recording is cut off or damaged before its first samples");
  }
  profile.origin.unfinished = !is_finished;
  std::vector<std::string>& notices = profile.origin.notices;
  if (!is_finished && std::count(notices.begin(), notices.end(), notice) == 0) {
    notices.push_back(notice);
  }
  return profile;
}

}  // namespace unspool
