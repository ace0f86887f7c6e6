#include "symbolize/dwarf/forms.h"

#include <dwarf.h>

namespace unspool::dwarf {

uint64_t ReadEnd(ByteReader& reader, Encoding& encoding) {
  uint64_t length = reader.Read<uint32_t>();
  encoding.offset_size = length == UINT32_MAX ? 8 : 4;
  if (length == UINT32_MAX) length = reader.Read<uint64_t>();
  if (length > UINT64_MAX - reader.offset()) reader.Fail();
  return reader.ok() ? reader.offset() + length : UINT64_MAX;
}

std::optional<uint8_t> FixedSize(uint16_t form, Encoding encoding) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_addrx1:
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
      return 1;
    case DW_FORM_addrx2:
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
      return 2;
    case DW_FORM_addrx3:
    case DW_FORM_strx3:
      return 3;
    case DW_FORM_addrx4:
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
      return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return encoding.address_size;
    case DW_FORM_ref_addr:
      return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
      return encoding.offset_size;
    default:
      return std::nullopt;
  }
}

Value ReadValue(ByteReader& reader, uint16_t form, Encoding encoding) {
  if (form == DW_FORM_indirect) form = reader.ReadUleb128();
  Value value{.form = form};
  switch (form) {
    case DW_FORM_addrx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_loclistx:
    case DW_FORM_ref_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_strx:
    case DW_FORM_udata:
      value.number = reader.ReadUleb128();
      break;
    case DW_FORM_sdata:
      value.number = reader.ReadSleb128();
      break;
    case DW_FORM_string:
      value.number = reader.offset();
      reader.ReadCString();
      break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
      reader.Skip(reader.ReadUleb128());
      break;
    case DW_FORM_block1:
      reader.Skip(reader.Read<uint8_t>());
      break;
    case DW_FORM_block2:
      reader.Skip(reader.Read<uint16_t>());
      break;
    case DW_FORM_block4:
      reader.Skip(reader.Read<uint32_t>());
      break;
    default:
      if (const std::optional<uint8_t> size = FixedSize(form, encoding)) {
        value.number = ReadSized(reader, *size);
      } else {
        reader.Fail();
      }
  }
  return value;
}

}  // namespace unspool::dwarf
