#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "unwind/runtimes/hotspot/layout.h"

namespace unspool::hotspot {

class UnloadWatch;

// A running JVM, as it can be read during one sample's walk.
struct Vm {
  // Each of these gives nothing, or zero, unless all of it can be read.
  std::vector<uint8_t> Copy(VirtualAddress address, size_t size) const;
  VirtualAddress Pointer(VirtualAddress address) const {
    return VirtualAddress(memory.Read<uint64_t>(address).value_or(0));
  }
  VirtualAddress Static(ElfAddress variable) const { return Pointer(library.Locate(variable)); }

  bool HasExited() const { return Static(layout.statics.heaps) == VirtualAddress(); }

  // A short C string, in the library or on its heap.
  std::string Text(uint64_t address) const;
  // The value of a boolean -XX option.
  std::optional<bool> Flag(std::string_view name) const;

  const Layout& layout;
  Library library;
  const MemoryReader& memory;
  Time sample_time;
  UnloadWatch& unloads;
  // With -XX:+DebugNonSafepoints, compiled code has scopes between its calls as well.
  bool has_dense_scopes = false;
};

}  // namespace unspool::hotspot
