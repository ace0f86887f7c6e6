#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "unwind/runtimes/hotspot/layout.h"

namespace unspool::hotspot {

// A running JVM, as it can be read during one sample's walk.
struct Vm {
  // Each of these gives nothing, or zero, unless all of it can be read.
  std::vector<uint8_t> Copy(VirtualAddress address, size_t size) const;
  VirtualAddress Pointer(VirtualAddress address) const {
    return VirtualAddress(memory.Read<uint64_t>(address).value_or(0));
  }
  VirtualAddress Static(ElfAddress variable) const { return Pointer(library.Locate(variable)); }

  // A short C string, in the library or on its heap.
  std::string Text(uint64_t address) const;
  // The value of a boolean -XX option.
  std::optional<bool> Flag(std::string_view name) const;

  const Layout& layout;
  Library library;
  const MemoryReader& memory;
  Time sample_time;
  // With -XX:+DebugNonSafepoints, compiled code has scopes between its calls as well.
  bool has_dense_scopes = false;
};

// When we saw an object that the JVM may free, and whose address it may give to another. We read
// later than the sample, so an object is good for a sample only if it was still there afterwards.
class Sighting {
 public:
  bool IsOlderThan(Time time) const { return last_ < time; }
  // Call it before the read that confirms the object.
  void Renew() { last_ = Clock::now(); }

  // If the former object was seen shortly before the sample, as measured by how late we are, then
  // the samples that are still waiting may have been in either.
  void Succeed(const Sighting& former, Time sample_time) {
    constexpr int kMargin = 10;
    if (sample_time - former.last_ < kMargin * (last_ - sample_time)) certain_from_ = last_;
  }
  bool IsCertainAt(Time time) const { return time >= certain_from_; }

 private:
  Time last_ = Clock::now();
  Time certain_from_;
};

}  // namespace unspool::hotspot
