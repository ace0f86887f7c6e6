#include "base/elf/go_table.h"

#include "base/partition_point.h"

namespace unspool {
namespace {

using Format = GoModule::Format;

// The runtime's `_func`. The tables are offsets of value tables, and zero where there is none.
struct GoRecord {
  GoRecord(ByteSpan bytes, Format format) {
    ByteReader reader(bytes);
    name = reader.Read<uint32_t>();
    reader.Skip(8);
    depth_table = reader.Read<uint32_t>();
    file_table = reader.Read<uint32_t>();
    line_table = reader.Read<uint32_t>();
    const uint64_t table_count = reader.Read<uint32_t>();
    first_file = reader.Read<uint32_t>();
    reader.Skip(format == Format::k120 ? 5 : 1);
    flags = reader.Read<uint8_t>();
    reader.Skip(1);
    data_count = reader.Read<uint8_t>();
    constexpr size_t kInlineTable = 2;
    const ByteSpan tables = reader.Take(table_count * sizeof(uint32_t));
    inline_table = ByteReader(tables, kInlineTable * sizeof(uint32_t)).Read<uint32_t>();
    data = reader.Take(reader.remaining());
  }

  uint32_t name;
  uint32_t depth_table;
  uint32_t file_table;
  uint32_t line_table;
  uint32_t inline_table;
  uint32_t first_file;  // Of its compilation unit.
  uint8_t flags;
  uint8_t data_count;
  ByteSpan data;  // Where each kind of function data is.
};

// The runtime's `inlinedCall`.
struct GoInlinedCall {
  uint32_t name;
  uint32_t call_site;  // The offset of an instruction whose position is that of the call.
};

std::optional<GoInlinedCall> ReadInlinedCall(ByteSpan tree, uint64_t index, Format format) {
  ByteReader reader(tree, format == Format::k120 ? index * 16 + 4 : index * 20 + 12);
  const auto call = reader.Read<GoInlinedCall>();
  return reader.ok() ? std::optional(call) : std::nullopt;
}

}  // namespace

std::optional<GoTable> GoTable::Find(const ElfFile& elf) {
  const std::optional<GoModule> module = FindGoModule(elf);
  if (!module) return std::nullopt;
  return GoTable(elf, *module);
}

// The index has an entry address and a record's offset for each function, and then the last's end.
uint64_t GoTable::IndexWord(size_t position) const {
  if (module_.format == Format::k116) {
    return ByteReader(module_.functions, position * sizeof(uint64_t)).Read<uint64_t>();
  }
  return ByteReader(module_.functions, position * sizeof(uint32_t)).Read<uint32_t>();
}

ElfAddress GoTable::EntryOf(size_t index) const { return module_.text + IndexWord(2 * index); }

std::optional<GoFunction> GoTable::FunctionAt(ElfAddress address) const {
  const size_t above =
      PartitionPoint(module_.function_count, [&](size_t i) { return EntryOf(i) <= address; });
  if (above == 0) return std::nullopt;
  GoFunction function{.range = {EntryOf(above - 1), EntryOf(above)}};
  ByteReader reader(module_.functions, IndexWord(2 * above - 1));
  reader.Skip(module_.format == Format::k116 ? sizeof(uint64_t) : sizeof(uint32_t));
  function.record = reader.Take(reader.remaining());
  const GoRecord record(function.record, module_.format);
  function.name = NameAt(record.name);
  constexpr uint8_t kWritesSpFlag = 2;
  function.writes_sp = (record.flags & kWritesSpFlag) != 0;
  if (!reader.ok() || !function.range.Contains(address) || function.name.empty()) {
    return std::nullopt;
  }
  return function;
}

// A value table is pairs of a change in the value, zigzag encoded, and the bytes that it holds for.
std::optional<int32_t> GoTable::ValueAt(uint32_t table, uint64_t offset_in_function) const {
  if (table == 0) return std::nullopt;
  ByteReader reader(module_.value_tables, table);
  uint32_t value = -1;
  for (uint64_t end = 0; reader.ok();) {
    const auto change = static_cast<uint32_t>(reader.ReadUleb128());
    if (change == 0 && end != 0) break;
    value += -(change & 1) ^ (change >> 1);
    end += static_cast<uint32_t>(reader.ReadUleb128());
    if (offset_in_function < end) {
      if (static_cast<int32_t>(value) < 0) break;
      return value;
    }
  }
  return std::nullopt;
}

std::optional<int32_t> GoTable::StackDepthAt(const GoFunction& function, ElfAddress address) const {
  return ValueAt(GoRecord(function.record, module_.format).depth_table,
                 address - function.range.start);
}

std::string_view GoTable::NameAt(uint32_t offset) const {
  ByteReader reader(module_.names, offset);
  const std::string_view name = reader.ReadCString();
  const bool starts_a_name = reader.ok() && (offset == 0 || module_.names[offset - 1] == 0);
  return starts_a_name ? name : std::string_view();
}

GoSourceFrame GoTable::Locate(const GoFunction& function, uint64_t offset) const {
  const GoRecord record(function.record, module_.format);
  GoSourceFrame frame{.function = function.name};
  const std::optional<int32_t> file = ValueAt(record.file_table, offset);
  if (!file) return frame;
  ByteReader files(module_.files_by_unit, (uint64_t{record.first_file} + *file) * sizeof(uint32_t));
  const auto name = files.Read<uint32_t>();
  if (files.ok()) frame.file = ByteReader(module_.file_names, name).ReadCString();
  if (!frame.file.empty()) frame.line = ValueAt(record.line_table, offset).value_or(0);
  return frame;
}

ByteSpan GoTable::InlineTreeOf(const GoFunction& function) const {
  constexpr size_t kInlineTree = 3;
  const GoRecord record(function.record, module_.format);
  if (record.data_count <= kInlineTree) return {};
  if (module_.format == Format::k116) {
    const size_t padding = (record.data.data() - module_.functions.data()) % sizeof(uint64_t);
    ByteReader pointer(record.data, padding + kInlineTree * sizeof(uint64_t));
    return elf_->BytesAt(ElfAddress(pointer.Read<uint64_t>()));
  }
  const auto offset = ByteReader(record.data, kInlineTree * sizeof(uint32_t)).Read<uint32_t>();
  if (offset == UINT32_MAX || !module_.function_data) return {};
  return elf_->BytesAt(*module_.function_data + offset);
}

std::vector<GoSourceFrame> GoTable::FramesAt(ElfAddress address) const {
  constexpr size_t kDeepestInlining = 256;
  const std::optional<GoFunction> function = FunctionAt(address);
  if (!function || !StackDepthAt(*function, address)) return {};
  const ByteSpan tree = InlineTreeOf(*function);
  const uint32_t inline_table = GoRecord(function->record, module_.format).inline_table;

  std::vector<GoSourceFrame> frames;
  uint64_t offset = address - function->range.start;
  while (const std::optional<int32_t> index = ValueAt(inline_table, offset)) {
    const std::optional<GoInlinedCall> call = ReadInlinedCall(tree, *index, module_.format);
    const std::string_view name = call ? NameAt(call->name) : std::string_view();
    // The position there is an inlined function's, so it must not be given as this one's.
    if (name.empty() || frames.size() == kDeepestInlining) return {{.function = function->name}};
    frames.push_back(Locate(*function, offset));
    frames.back().function = name;
    offset = call->call_site;
  }
  frames.push_back(Locate(*function, offset));
  return frames;
}

}  // namespace unspool
