#include "formats/import/byte_buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <tuple>

namespace unspool {

absl::Status ByteBuffer::Resize(size_t size) {
  char* grown = static_cast<char*>(std::realloc(data_.get(), size + 1));
  if (grown == nullptr) return absl::ResourceExhaustedError("there is no memory to hold it");
  std::ignore = data_.release();
  data_.reset(grown);
  size_ = size;
  // Faults on small pages would take longer than decompressing. A block this large is a mapping of
  // its own, and advice on all of it keeps it one that realloc can move.
  constexpr size_t kOwnMapping = 64 << 20;
  if (size >= kOwnMapping) {
    const size_t header = reinterpret_cast<uintptr_t>(grown) % getpagesize();
    madvise(grown - header, header + malloc_usable_size(grown), MADV_HUGEPAGE);
  }
  return absl::OkStatus();
}

}  // namespace unspool
