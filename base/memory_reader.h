#pragma once

#include <sys/types.h>

#include <optional>
#include <span>

#include "base/address.h"

namespace unspool {

// Another process's memory, live or replayed. What it returns is untrusted.
class MemoryReader {
 public:
  virtual ~MemoryReader() = default;

  // Fills `out` from its start up to the first byte that cannot be read, and returns the count.
  virtual size_t ReadSome(VirtualAddress address, std::span<uint8_t> out) const = 0;

  bool ReadAll(VirtualAddress address, std::span<uint8_t> out) const {
    return ReadSome(address, out) == out.size();
  }

  template <typename T>
  std::optional<T> Read(VirtualAddress address) const {
    T value;
    if (!ReadAll(address, {reinterpret_cast<uint8_t*>(&value), sizeof value})) return std::nullopt;
    return value;
  }
};

// Reads a running process without stopping it. It needs the right to trace that process.
class ProcessMemory final : public MemoryReader {
 public:
  // Any live thread of the process will do.
  explicit ProcessMemory(pid_t thread) : thread_(thread) {}

  size_t ReadSome(VirtualAddress address, std::span<uint8_t> out) const override;

 private:
  pid_t thread_;
};

}  // namespace unspool
