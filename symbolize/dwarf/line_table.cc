#include "symbolize/dwarf/line_table.h"

#include <dwarf.h>

#include "symbolize/dwarf/dwarf_file.h"

namespace unspool::dwarf {
namespace {

constexpr size_t kRowsPerCheckpoint = 32;

// `..` stays, since it may follow a symbolic link.
void AppendToPath(std::string& path, std::string_view part) {
  while (part.starts_with("./")) part.remove_prefix(2);
  if (part.empty() || part == ".") return;
  if (part.starts_with('/')) path.clear();
  if (!path.empty() && !path.ends_with('/')) path += '/';
  path += part;
}

}  // namespace

LineTable::LineTable(const Unit& unit, NamePool& names) : unit_(unit), names_(names) {
  const Value offset = unit.root()[Attribute::kStmtList];
  if (offset && !ReadHeader(offset.number)) {
    unit.file().MarkDamaged();
    bytes_ = {};
    files_.clear();
  }
}

bool LineTable::ReadHeader(uint64_t offset) {
  constexpr size_t kLongestLength = 12;
  LazySection& section = unit_.file().sections().line;
  ByteReader length(section.UpTo(offset + kLongestLength), offset);
  Encoding encoding;
  const uint64_t end = ReadEnd(length, encoding);
  bytes_ = Slice(section.UpTo(end), 0, end);

  ByteReader reader(bytes_, length.offset());
  encoding.version = reader.Read<uint16_t>();
  if (encoding.version >= 5) reader.Skip(2);  // The sizes of an address and of a segment.
  const uint64_t header_size = ReadSized(reader, encoding.offset_size);
  first_opcode_ = reader.offset() + header_size;
  address_step_ = reader.Read<uint8_t>();
  reader.Skip(encoding.version >= 4 ? 2 : 1);  // Operations per instruction, and `is_stmt`.
  line_base_ = reader.Read<int8_t>();
  line_range_ = reader.Read<uint8_t>();
  operand_counts_ = reader.Take(reader.Read<uint8_t>() - 1);
  if (encoding.version >= 5) {
    folders_ = ReadFileList(reader, encoding);
    files_ = ReadFileList(reader, encoding);
  } else {
    ReadOldFileLists(reader);
  }
  return reader.ok() && encoding.version >= 2 && encoding.version <= 5 && line_range_ != 0;
}

void LineTable::ReadOldFileLists(ByteReader& reader) {
  folders_.push_back({.name = unit_.StringOf(unit_.root()[Attribute::kCompDir])});
  for (std::string_view name; !(name = reader.ReadCString()).empty();) folders_.push_back({name});
  files_.emplace_back();  // Files count from 1.
  for (std::string_view name; !(name = reader.ReadCString()).empty();) {
    files_.push_back({.name = name, .folder = reader.ReadUleb128()});
    reader.ReadUleb128();  // Its time.
    reader.ReadUleb128();  // Its size.
  }
}

std::vector<LineTable::File> LineTable::ReadFileList(ByteReader& reader, Encoding encoding) const {
  std::vector<std::pair<uint64_t, uint16_t>> columns(reader.Read<uint8_t>());
  for (auto& [content, form] : columns) {
    content = reader.ReadUleb128();
    form = reader.ReadUleb128();
  }
  const uint64_t count = reader.ReadUleb128();
  if (count > reader.remaining()) reader.Fail();
  std::vector<File> files;
  while (files.size() < count && reader.ok()) {
    File& file = files.emplace_back();
    for (const auto& [content, form] : columns) {
      const Value value = ReadValue(reader, form, encoding);
      if (content == DW_LNCT_directory_index) file.folder = value.number;
      if (content != DW_LNCT_path) continue;
      file.name = value.form == DW_FORM_string ? ByteReader(bytes_, value.number).ReadCString()
                                               : unit_.StringOf(value);
    }
  }
  return files;
}

std::string_view LineTable::PathOf(uint64_t number) {
  if (number >= files_.size() || files_[number].name.empty()) return {};
  File& file = files_[number];
  if (file.path.empty()) {
    std::string path;
    if (file.folder < folders_.size()) {
      AppendToPath(path, folders_[0].name);
      if (file.folder != 0) AppendToPath(path, folders_[file.folder].name);
    }
    AppendToPath(path, file.name);
    file.path = names_.Keep(path);
  }
  return file.path;
}

bool LineTable::Advance(Row& row) const {
  ByteReader reader(bytes_, row.next_opcode);
  if (row.ends_sequence) row = {};
  const unsigned first_special = operand_counts_.size() + 1;
  for (bool has_row = false; !has_row;) {
    if (reader.at_end()) return false;
    const auto opcode = reader.Read<uint8_t>();
    if (opcode >= first_special) {
      row.address = row.address + (opcode - first_special) / line_range_ * address_step_;
      row.position.line += line_base_ + (opcode - first_special) % line_range_;
      break;
    }
    switch (opcode) {
      case 0: {
        ByteReader extended(reader.Take(reader.ReadUleb128()));
        const auto kind = extended.Read<uint8_t>();
        if (kind == DW_LNE_set_address) row.address = ElfAddress(extended.Read<uint64_t>());
        has_row = row.ends_sequence = kind == DW_LNE_end_sequence;
        break;
      }
      case DW_LNS_copy:
        has_row = true;
        break;
      case DW_LNS_advance_pc:
        row.address = row.address + reader.ReadUleb128() * address_step_;
        break;
      case DW_LNS_advance_line:
        row.position.line += static_cast<uint32_t>(reader.ReadSleb128());
        break;
      case DW_LNS_set_file:
        row.position.file = reader.ReadUleb128();
        break;
      case DW_LNS_const_add_pc:
        row.address = row.address + (255 - first_special) / line_range_ * address_step_;
        break;
      case DW_LNS_fixed_advance_pc:
        row.address = row.address + reader.Read<uint16_t>();
        break;
      default:
        for (int left = operand_counts_[opcode - 1]; left > 0; --left) reader.ReadUleb128();
    }
  }
  row.next_opcode = reader.offset();
  return true;
}

RangeMap<LineTable::Row> LineTable::FindCheckpoints() const {
  std::vector<RangeMap<Row>::Entry> checkpoints;
  size_t position = 0;  // In the sequence.
  bool is_live = false;
  for (Row row{.next_opcode = first_opcode_}; Advance(row);) {
    if (position == 0) {
      is_live = unit_.file().IsLive({row.address, row.address + 2});
    } else if (is_live) {
      checkpoints.back().range.end = row.address;
    }
    if (row.ends_sequence) {
      position = 0;
    } else if (position++ % kRowsPerCheckpoint == 0 && is_live) {
      checkpoints.push_back({{row.address, row.address}, row});
    }
  }
  return RangeMap<Row>(std::move(checkpoints));
}

std::optional<LineTable::Position> LineTable::Find(ElfAddress address) {
  if (!checkpoints_) checkpoints_ = FindCheckpoints();
  const Row* checkpoint = checkpoints_->Find(address);
  if (checkpoint == nullptr) return std::nullopt;
  Position position = checkpoint->position;
  for (Row row = *checkpoint; Advance(row) && row.address <= address && !row.ends_sequence;) {
    position = row.position;
  }
  return position;
}

}  // namespace unspool::dwarf
