#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace unspool {

// A position in one address space. Arithmetic wraps, as the hardware's does.
template <typename Space>
class Address {
 public:
  constexpr Address() = default;
  constexpr explicit Address(uint64_t value) : value_(value) {}

  constexpr uint64_t value() const { return value_; }

  constexpr Address operator+(uint64_t bytes) const { return Address(value_ + bytes); }
  constexpr Address operator-(uint64_t bytes) const { return Address(value_ - bytes); }
  constexpr uint64_t operator-(Address other) const { return value_ - other.value_; }
  bool operator==(const Address&) const = default;
  std::strong_ordering operator<=>(const Address& other) const { return value_ <=> other.value_; }

  template <typename H>
  friend H AbslHashValue(H state, Address address) {
    return H::combine(std::move(state), address.value_);
  }

 private:
  uint64_t value_ = 0;
};

// In a running process.
using VirtualAddress = Address<struct VirtualSpace>;
// As the linker laid a file out: what symbols, DWARF and unwind tables hold.
using ElfAddress = Address<struct ElfSpace>;
// From the start of a file.
using FileOffset = Address<struct FileSpace>;

template <typename A>
struct AddressRange {
  A start;
  A end;  // Exclusive.

  bool Contains(A address) const { return start <= address && address < end; }
  uint64_t size() const { return end - start; }
  bool operator==(const AddressRange&) const = default;
};

using VirtualRange = AddressRange<VirtualAddress>;
using ElfRange = AddressRange<ElfAddress>;

}  // namespace unspool
