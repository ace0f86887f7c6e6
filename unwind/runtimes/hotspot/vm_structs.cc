#include "unwind/runtimes/hotspot/vm_structs.h"

#include <vector>

#include "base/elf/symbols.h"

namespace unspool::hotspot {
namespace {

// One of the tables. Variables that are named for its entries give their layout.
class ExportedTable {
 public:
  ExportedTable(const Library& library, const MemoryReader& memory, std::string entry_name)
      : library_(library), memory_(memory), entry_name_(std::move(entry_name)) {}

  Field Column(const std::string& name, uint8_t size = sizeof(uint64_t)) const {
    return {static_cast<uint32_t>(Variable(entry_name_ + "Entry" + name + "Offset")), size};
  }

  // Up to the entry with no type's name, which ends the table. Empty if there is none.
  std::vector<ByteSpan> ReadEntries() {
    constexpr size_t kMostEntries = 4096;
    constexpr uint64_t kLargestEntry = 128;
    const uint64_t stride = Variable(entry_name_ + "EntryArrayStride");
    if (stride == 0 || stride > kLargestEntry) return {};
    bytes_.resize(kMostEntries * stride);
    bytes_.resize(memory_.ReadSome(VirtualAddress(Variable(entry_name_ + "s")), bytes_));
    const Field type_name = Column("TypeName");
    std::vector<ByteSpan> entries;
    for (ByteReader reader(bytes_); reader.remaining() >= stride;) {
      const ByteSpan entry = reader.Take(stride);
      if (type_name.In(entry) == 0) return entries;
      entries.push_back(entry);
    }
    return {};
  }

 private:
  uint64_t Variable(const std::string& name) const {
    const std::optional<ElfRange> symbol = SymbolTable::Dynamic(library_.elf).Find(name);
    return symbol ? memory_.Read<uint64_t>(library_.Locate(symbol->start)).value_or(0) : 0;
  }

  const Library& library_;
  const MemoryReader& memory_;
  std::string entry_name_;
  std::vector<uint8_t> bytes_;
};

}  // namespace

uint64_t Field::In(ByteSpan object) const {
  const ByteSpan bytes = Slice(object, offset, size);
  if (bytes.empty()) return 0;
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  const unsigned spare_bits = 64 - 8 * size;
  return is_signed ? static_cast<int64_t>(value << spare_bits) >> spare_bits : value;
}

std::optional<VmStructs> VmStructs::Read(const Library& library, const MemoryReader& memory) {
  VmStructs structs;
  ExportedTable types(library, memory, "gHotSpotVMType");
  const Field name = types.Column("TypeName");
  const Field size = types.Column("Size");
  const Field is_integer = types.Column("IsIntegerType", sizeof(int32_t));
  const Field is_unsigned = types.Column("IsUnsigned", sizeof(int32_t));
  for (const ByteSpan entry : types.ReadEntries()) {
    structs.types_[std::string(library.TextAt(name.In(entry)))] = {
        static_cast<uint32_t>(size.In(entry)),
        is_integer.In(entry) != 0 && is_unsigned.In(entry) == 0};
  }

  ExportedTable members(library, memory, "gHotSpotVMStruct");
  const Field owner = members.Column("TypeName");
  const Field member = members.Column("FieldName");
  const Field type_string = members.Column("TypeString");
  const Field is_static = members.Column("IsStatic", sizeof(int32_t));
  const Field offset = members.Column("Offset");
  const Field address = members.Column("Address");
  for (const ByteSpan entry : members.ReadEntries()) {
    std::string key(library.TextAt(owner.In(entry)));
    key.append("::").append(library.TextAt(member.In(entry)));
    if (is_static.In(entry) != 0) {
      structs.statics_[key] = ElfAddress(address.In(entry) - library.load_base.value());
      continue;
    }
    // Of a pointer or an embedded object, the first word is taken.
    const auto type = structs.types_.find(std::string(library.TextAt(type_string.In(entry))));
    const bool is_narrow = type != structs.types_.end() && type->second.size < sizeof(uint64_t);
    structs.fields_[key] = {static_cast<uint32_t>(offset.In(entry)),
                            static_cast<uint8_t>(is_narrow ? type->second.size : sizeof(uint64_t)),
                            is_narrow && type->second.is_signed};
  }
  if (structs.types_.empty() || structs.statics_.empty()) return std::nullopt;
  return structs;
}

Field VmStructs::FindField(std::string_view name) const {
  const auto found = fields_.find(std::string(name));
  return found != fields_.end() ? found->second : Field();
}

std::optional<ElfAddress> VmStructs::FindStatic(std::string_view name) const {
  const auto found = statics_.find(std::string(name));
  return found != statics_.end() ? std::optional(found->second) : std::nullopt;
}

uint32_t VmStructs::SizeOf(std::string_view type) const {
  const auto found = types_.find(std::string(type));
  return found != types_.end() ? found->second.size : 0;
}

}  // namespace unspool::hotspot
