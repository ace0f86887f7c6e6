#pragma once

#include "unwind/runtimes/hotspot/blob.h"
#include "unwind/runtimes/hotspot/methods.h"

namespace unspool::hotspot {

// Turns positions in one JVM's code into the recording's frames. What fails a check is Unknown().
class FrameNames {
 public:
  explicit FrameNames(RuntimeLog& log) : log_(log) {}

  bool IsMethodNamed(const Vm& vm, VirtualAddress method, std::string_view name);

  RuntimeFrameId Unknown();
  RuntimeFrameId OfStub(std::string_view name);

  // The bytecode pointer that an interpreted frame saved must lie in its method. The live one is
  // more recent, if it is one at all.
  RuntimeFrameId OfInterpreted(const Vm& vm, VirtualAddress method,
                               std::optional<uint64_t> saved_bytecode,
                               std::optional<uint64_t> live_bytecode);
  // A compiled method alone, as it is in its prologue and epilogue.
  RuntimeFrameId OfCompiled(const Vm& vm, const Blob& blob);
  // The methods that were inlined at a site, innermost first, and the blob's own.
  const Blob::Frames& OfSite(const Vm& vm, const Blob& blob, Blob::Site& site);

 private:
  Blob::Frames ReadScopes(const Vm& vm, const Blob& blob, uint32_t offset);

  RuntimeLog& log_;
  Methods methods_;
  Blob::Frames uncertain_;  // Not kept with their site, as a later sample may do better.
};

}  // namespace unspool::hotspot
