#pragma once

#include <array>
#include <cstdint>

#include "base/address.h"

namespace unspool {

// The general registers, by their DWARF numbers.
enum class Register : uint8_t {
  // clang-format off
  kRax, kRdx, kRcx, kRbx, kRsi, kRdi, kRbp, kRsp, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15, kRip,
  // clang-format on
};
inline constexpr unsigned kRegisterCount = 17;

class Registers {
 public:
  uint64_t& operator[](Register name) { return values_[static_cast<unsigned>(name)]; }
  uint64_t operator[](Register name) const { return values_[static_cast<unsigned>(name)]; }

  VirtualAddress pc() const { return VirtualAddress((*this)[Register::kRip]); }
  VirtualAddress sp() const { return VirtualAddress((*this)[Register::kRsp]); }
  VirtualAddress fp() const { return VirtualAddress((*this)[Register::kRbp]); }

 private:
  std::array<uint64_t, kRegisterCount> values_{};
};

}  // namespace unspool
