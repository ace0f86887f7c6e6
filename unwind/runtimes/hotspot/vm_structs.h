// The tables in which HotSpot describes its own C++ types to debuggers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/elf/elf_file.h"
#include "base/memory_reader.h"

namespace unspool::hotspot {

inline constexpr std::string_view kStructsSymbol = "gHotSpotVMStructs";

// An integer or a pointer in one of the JVM's objects. It has no size if this version lacks it.
struct Field {
  explicit operator bool() const { return size != 0; }
  // Its value in a copy of the object, or 0 if the copy does not hold it.
  uint64_t In(ByteSpan object) const;

  uint32_t offset = 0;
  uint8_t size = 0;
  bool is_signed = false;
};

// libjvm as one process has loaded it.
struct Library {
  VirtualAddress Locate(ElfAddress address) const { return load_base + address.value(); }
  // A string constant. Empty if the address is not in the file.
  std::string_view TextAt(uint64_t address) const {
    return ByteReader(elf.BytesAt(ElfAddress(address - load_base.value()))).ReadCString();
  }

  const ElfFile& elf;
  VirtualAddress load_base;
};

class VmStructs {
 public:
  // The library's initialisers fill the tables in, so they come from a process. Nothing if they
  // cannot be read, or not yet.
  static std::optional<VmStructs> Read(const Library& library, const MemoryReader& memory);

  // Members are named as `Type::member`.
  Field FindField(std::string_view name) const;
  std::optional<ElfAddress> FindStatic(std::string_view name) const;
  // 0 for an unknown type.
  uint32_t SizeOf(std::string_view type) const;

 private:
  struct Type {
    uint32_t size = 0;
    bool is_signed = false;
  };

  absl::flat_hash_map<std::string, Type> types_;
  absl::flat_hash_map<std::string, Field> fields_;
  absl::flat_hash_map<std::string, ElfAddress> statics_;
};

}  // namespace unspool::hotspot
