#include "base/memory_reader.h"

#include <sys/uio.h>

namespace unspool {

size_t ProcessMemory::ReadSome(VirtualAddress address, std::span<uint8_t> out) const {
  const iovec local{out.data(), out.size()};
  const iovec remote{reinterpret_cast<void*>(address.value()), out.size()};
  const ssize_t size = process_vm_readv(thread_, &local, 1, &remote, 1, 0);
  return size < 0 ? 0 : size;
}

}  // namespace unspool
