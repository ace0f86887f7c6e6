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
  // Fills in the site's frames: the methods that were inlined there, and the blob's own.
  void NameSite(const Vm& vm, const Blob& blob, Blob::Site& site);

 private:
  bool ReadScopes(const Vm& vm, const Blob& blob, Blob::Site& site);

  RuntimeLog& log_;
  Methods methods_;
};

}  // namespace unspool::hotspot
