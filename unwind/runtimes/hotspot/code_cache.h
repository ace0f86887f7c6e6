#pragma once

#include <map>
#include <vector>

#include "unwind/runtimes/hotspot/blob.h"

namespace unspool::hotspot {

// Finds the blob that an address lay in at the time of a sample.
class CodeCache {
 public:
  // Nothing until the JVM has set it up.
  static std::optional<CodeCache> Read(const Vm& vm);

  bool Contains(VirtualAddress address) const { return HeapOf(address) != nullptr; }
  // Where the outermost Java method of each call from the JVM returns to.
  VirtualAddress CallStubReturn(const Vm& vm);
  // Where the outermost frame returns to when a virtual thread has more of them on the heap.
  VirtualAddress ReturnBarrier(const Vm& vm);

  // Null if there was none, or we cannot tell which. It lasts until the next Tidy().
  Blob* Find(const Vm& vm, VirtualAddress address);
  // Between walks: frees what was replaced, and everything if there is too much.
  void Tidy();

 private:
  struct Heap {
    VirtualRange range;
    VirtualAddress segment_map;
    unsigned log2_segment_size;
  };
  using BlobsByEnd = std::map<VirtualAddress, Blob>;

  const Heap* HeapOf(VirtualAddress address) const;
  static std::optional<VirtualAddress> FindBlock(const Vm& vm, const Heap& heap,
                                                 VirtualAddress address);
  Blob* Load(const Vm& vm, VirtualAddress address);

  std::vector<Heap> heaps_;
  VirtualAddress call_stub_return_;
  VirtualAddress return_barrier_;
  uint64_t newest_sampled_ = 0;  // A compile ID.
  BlobsByEnd blobs_;
  std::vector<BlobsByEnd::node_type> replaced_;
  size_t loaded_bytes_ = 0;  // Of the blobs in the JVM, which bounds what we keep of them.
};

}  // namespace unspool::hotspot
