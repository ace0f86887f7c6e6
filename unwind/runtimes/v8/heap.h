#pragma once

#include <array>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/memory_reader.h"
#include "unwind/runtimes/v8/layout.h"

namespace unspool::v8 {

// A word of V8's: a small integer in its upper half, or an object's address plus one, or plus three
// if the reference is weak.
class Tagged {
 public:
  constexpr Tagged() = default;
  constexpr explicit Tagged(uint64_t word) : word_(word) {}

  bool is_object() const { return (word_ & 1) != 0 && word_ >> 12 != 0 && word_ >> 56 == 0; }
  VirtualAddress address() const { return VirtualAddress(word_ & ~uint64_t{3}); }
  std::optional<int32_t> integer() const {
    if (static_cast<uint32_t>(word_) != 0) return std::nullopt;
    return static_cast<int32_t>(word_ >> 32);
  }
  bool operator==(const Tagged&) const = default;

 private:
  uint64_t word_ = 0;
};

// The start of an object, from one read.
class ObjectHead {
 public:
  static constexpr size_t kSize = 96;

  // Zero beyond what could be read.
  template <typename T = Tagged>
  T At(int offset) const {
    return ByteReader(bytes_, offset).Read<T>();
  }

 private:
  friend class Heap;
  std::array<uint8_t, kSize> bytes_{};
};

// The heaps of one process as they are now, which is later than the sample that is being walked.
// Any address may by then hold something else, so each read states the type that it expects.
class Heap {
 public:
  explicit Heap(const Layout& layout) : layout_(layout) {}

  // Before each walk. `memory` must outlast it.
  void Begin(const MemoryReader& memory, Time sample_time) {
    memory_ = &memory;
    sample_time_ = sample_time;
  }

  const Layout& layout() const { return layout_; }
  const MemoryReader& memory() const { return *memory_; }
  Time sample_time() const { return sample_time_; }

  // Nothing only if there is no such memory.
  std::optional<ObjectHead> Head(Tagged object) const;
  std::optional<ObjectHead> Head(Tagged object, int type);
  int TypeOf(const ObjectHead& head);  // -1 if it has no map.
  Tagged Field(Tagged object, int64_t offset) const;
  Tagged Element(Tagged array, int64_t index) const;
  Tagged UncheckedElement(Tagged array, int64_t index) const;  // Saves the read of the length.

  // Empty unless all of it can be read.
  std::vector<uint8_t> Copy(VirtualAddress address, size_t size) const;
  std::vector<uint8_t> ByteArray(Tagged array);
  // A string of any representation. NotFound is for good: it is no string, is longer than `limit`
  // or is out of reach. Unavailable is for now: the collector may have come between our reads.
  absl::StatusOr<std::u16string> String(Tagged string, size_t limit);

 private:
  struct StringPart;
  // The object's copy, if the collector has made one and has yet to tell those who point to it.
  ObjectHead HeadAfterMove(Tagged& object) const;
  absl::Status AppendPart(StringPart part, std::vector<StringPart>& pending, std::u16string& text);

  const Layout& layout_;
  const MemoryReader* memory_ = nullptr;
  Time sample_time_;
  // The maps of all that we read are in V8's read-only space, where nothing moves.
  absl::flat_hash_map<VirtualAddress, uint16_t> types_by_map_;
};

}  // namespace unspool::v8
