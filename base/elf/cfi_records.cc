#include "base/elf/cfi_records.h"

#include <dwarf.h>

namespace unspool {
namespace {

uint64_t ReadPointerValue(ByteReader& reader, uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return reader.Read<uint64_t>();
    case DW_EH_PE_uleb128:
      return reader.ReadUleb128();
    case DW_EH_PE_sleb128:
      return reader.ReadSleb128();
    case DW_EH_PE_udata2:
      return reader.Read<uint16_t>();
    case DW_EH_PE_sdata2:
      return reader.Read<int16_t>();
    case DW_EH_PE_udata4:
      return reader.Read<uint32_t>();
    case DW_EH_PE_sdata4:
      return reader.Read<int32_t>();
    default:
      reader.Fail();
      return 0;
  }
}

// `letters` follow the leading 'z', and each says what comes next in `data`.
bool ReadAugmentation(std::string_view letters, ByteReader data, Cie& cie) {
  for (const char letter : letters) {
    if (letter == 'R') {
      cie.pointer_encoding = data.Read<uint8_t>();
    } else if (letter == 'S') {
      cie.is_signal_frame = true;
    } else if (letter == 'L') {
      data.Skip(1);
    } else if (letter == 'P') {
      ReadPointerValue(data, data.Read<uint8_t>());
    } else {
      break;  // The data's length is known, so what we do not understand can be passed over.
    }
  }
  return data.ok();
}

}  // namespace

uint64_t ReadEncodedPointer(ByteReader& reader, uint8_t encoding, ElfAddress base) {
  const ElfAddress field = base + reader.offset();
  const uint64_t value = ReadPointerValue(reader, encoding);
  if ((encoding & 0xf0) == DW_EH_PE_pcrel) return (field + value).value();
  if ((encoding & 0xf0) != DW_EH_PE_absptr) reader.Fail();
  return value;
}

std::optional<CfiSection::Record> CfiSection::RecordAt(uint64_t offset) const {
  ByteReader header(bytes_, offset);
  uint64_t length = header.Read<uint32_t>();
  const bool is_long = length == UINT32_MAX;
  if (is_long) length = header.Read<uint64_t>();
  if (length == 0 || length > header.remaining()) return std::nullopt;

  Record record{ByteReader(bytes_.first(header.offset() + length), header.offset())};
  if (dialect_ == Dialect::kEhFrame) {
    const uint64_t distance = record.body.Read<uint32_t>();
    if (distance != 0) record.cie_offset = header.offset() - distance;
  } else {
    const uint64_t id = is_long ? record.body.Read<uint64_t>() : record.body.Read<uint32_t>();
    if (id != (is_long ? UINT64_MAX : UINT32_MAX)) record.cie_offset = id;
  }
  if (!record.body.ok()) return std::nullopt;
  return record;
}

std::optional<uint64_t> CfiSection::RecordAfter(uint64_t offset) const {
  const std::optional<Record> record = RecordAt(offset);
  if (!record) return std::nullopt;
  return record->body.offset() + record->body.remaining();
}

std::optional<Cie> CfiSection::CieAt(uint64_t offset) const {
  // Real ones are a few dozen bytes. A huge one would be read again for each of its FDEs.
  constexpr size_t kLargestCie = 1024;
  std::optional<Record> record = RecordAt(offset);
  if (!record || record->cie_offset || record->body.remaining() > kLargestCie) return std::nullopt;
  ByteReader& body = record->body;

  const auto version = body.Read<uint8_t>();
  if (version != 1 && version != 3 && version != 4) return std::nullopt;
  const std::string_view augmentation = body.ReadCString();
  if (version == 4) {
    const auto address_size = body.Read<uint8_t>();
    const auto segment_selector_size = body.Read<uint8_t>();
    if (address_size != sizeof(uint64_t) || segment_selector_size != 0) return std::nullopt;
  }
  Cie cie;
  cie.code_alignment = body.ReadUleb128();
  cie.data_alignment = body.ReadSleb128();
  cie.return_address_column = version == 1 ? body.Read<uint8_t>() : body.ReadUleb128();
  if (augmentation.starts_with('z')) {
    cie.has_augmentation_data = true;
    const ByteReader data(body.Take(body.ReadUleb128()));
    if (!ReadAugmentation(augmentation.substr(1), data, cie)) return std::nullopt;
  } else if (augmentation == "S") {
    cie.is_signal_frame = true;
  } else if (!augmentation.empty()) {
    return std::nullopt;
  }
  cie.instructions = body.Take(body.remaining());
  if (!body.ok()) return std::nullopt;
  return cie;
}

std::optional<Fde> CfiSection::FdeAt(uint64_t offset) const {
  std::optional<Record> record = RecordAt(offset);
  if (!record || !record->cie_offset) return std::nullopt;
  const std::optional<Cie> cie = CieAt(*record->cie_offset);
  if (!cie) return std::nullopt;

  ByteReader& body = record->body;
  const ElfAddress start(ReadEncodedPointer(body, cie->pointer_encoding, address_));
  const ElfAddress end = start + ReadPointerValue(body, cie->pointer_encoding);
  if (cie->has_augmentation_data) body.Skip(body.ReadUleb128());
  // Linkers leave the records of discarded functions at address 0 or -1.
  if (!body.ok() || start.value() == 0 || end <= start) return std::nullopt;
  const ElfAddress instructions_address = address_ + body.offset();
  return Fde{{start, end}, *cie, body.Take(body.remaining()), instructions_address};
}

}  // namespace unspool
