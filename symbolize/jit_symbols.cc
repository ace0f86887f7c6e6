#include "symbolize/jit_symbols.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "absl/strings/ascii.h"

namespace unspool {
namespace {

// Of a longer record only this much is read, and a longer line ends the map.
constexpr size_t kLargestRecord = 1 << 20;

// The jitdump format, as Linux's tools/perf/Documentation/jitdump-specification.txt gives it.
constexpr std::string_view kDumpMagic = "DTiJ";
constexpr uint64_t kDumpHasProcessorTimes = 1;
// V8, known by its padding, adds to a line's address the size of the ELF header that `perf inject`
// would put before the code.
constexpr uint32_t kV8Padding = 0xdeadbeef;
constexpr uint32_t kV8LineShift = 64;
enum DumpRecordType : uint32_t { kCodeLoad = 0, kCodeMove = 1, kCodeDebugInfo = 2 };

struct DumpHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};
struct DumpRecordHeader {
  uint32_t type, size;
  int64_t time;
};
struct DumpCodeLoad {
  uint32_t pid, tid;
  uint64_t mapped_address, address, size, index;
};
struct DumpCodeMove {
  uint32_t pid, tid;
  uint64_t mapped_address, old_address, new_address, size, index;
};
struct DumpLine {
  uint64_t address;
  uint32_t line, discriminator;
};

// Takes a hexadecimal number, with or without `0x`, and the blanks after it.
std::optional<uint64_t> TakeHexField(std::string_view& text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
  const size_t digits = end - text.begin();
  const size_t next = text.find_first_not_of(" \t", digits);
  if (error != std::errc() || next == digits || next == std::string_view::npos) return std::nullopt;
  text.remove_prefix(next);
  return value;
}

}  // namespace

void JitSymbols::Update(Time now) {
  struct stat info {};
  if (fstat(fd_.get(), &info) != 0) return;
  const uint64_t size = info.st_size;
  if (format_ == Format::kPerfMap && size != offset_ && WasRewritten()) offset_ = 0;
  std::vector<uint8_t> block;
  while (offset_ < size && format_ != Format::kDamaged) {
    block.resize(std::min<uint64_t>(size - offset_, kLargestRecord));
    const ssize_t count = pread(fd_.get(), block.data(), block.size(), static_cast<off_t>(offset_));
    const uint64_t used = count > 0 ? Parse(ByteSpan(block).first(count)) : 0;
    if (used == 0) break;
    offset_ += used;
  }
  last_update_ = now;
}

// HotSpot writes its whole map anew each time that it is asked.
bool JitSymbols::WasRewritten() const {
  std::string text(last_text_.size(), '\0');
  return offset_ >= text.size() &&
         (pread(fd_.get(), text.data(), text.size(), offset_ - text.size()) < 0 ||
          text != last_text_);
}

uint64_t JitSymbols::Parse(ByteSpan bytes) {
  if (format_ == Format::kPerfMap) return ParseMapLines(AsText(bytes));
  if (format_ == Format::kJitdump) return ParseDumpRecords(bytes);
  if (bytes.size() < kDumpMagic.size()) return 0;
  if (!AsText(bytes).starts_with(kDumpMagic)) {
    format_ = Format::kPerfMap;
    return ParseMapLines(AsText(bytes));
  }
  if (bytes.size() < sizeof(DumpHeader)) return 0;
  const auto header = ByteReader(bytes).Read<DumpHeader>();
  format_ = header.size >= sizeof header ? Format::kJitdump : Format::kDamaged;
  has_monotonic_times_ = (header.flags & kDumpHasProcessorTimes) == 0;
  line_shift_ = header.padding == kV8Padding ? kV8LineShift : 0;
  return header.size;
}

uint64_t JitSymbols::ParseMapLines(std::string_view text) {
  size_t used = 0;
  for (size_t end = 0; (end = text.find('\n', used)) != std::string_view::npos; used = end + 1) {
    std::string_view line = text.substr(used, end - used);
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::optional<uint64_t> start = TakeHexField(line);
    const std::optional<uint64_t> size = TakeHexField(line);
    if (!start || !size) continue;
    Add({.range = {VirtualAddress(*start), VirtualAddress(*start + *size)},
         .since = last_update_,
         .name = std::string(line)});
  }
  if (used > 0) last_text_ = text.substr(0, used).substr(used - std::min<size_t>(used, 256));
  // A hole in a sparse file can be any length, so there is no reading on to the line's end.
  if (used == 0 && text.size() == kLargestRecord) format_ = Format::kDamaged;
  return used;
}

uint64_t JitSymbols::ParseDumpRecords(ByteSpan bytes) {
  uint64_t used = 0;
  while (used + sizeof(DumpRecordHeader) <= bytes.size()) {
    ByteSpan record = bytes.subspan(used);
    const auto header = ByteReader(record).Read<DumpRecordHeader>();
    if (header.size < sizeof header) {
      format_ = Format::kDamaged;
      break;
    }
    // A large record is mostly machine code, which follows the name.
    if (header.size > record.size() && record.size() < kLargestRecord) break;
    record = record.first(std::min<size_t>(header.size, record.size()));
    const Time time = has_monotonic_times_ ? Time(Duration(header.time)) : last_update_;
    ParseDumpRecord(header.type, time, ByteReader(record, sizeof header));
    used += header.size;
  }
  return used;
}

void JitSymbols::ParseDumpRecord(uint32_t type, Time time, ByteReader record) {
  if (type == kCodeLoad) {
    const auto load = record.Read<DumpCodeLoad>();
    const VirtualAddress start(load.address);
    Code code{{start, start + load.size}, time, std::string(record.ReadCString())};
    // Node 20 sometimes writes garbage for a file's name, which derails the lines after it.
    if (pending_code_ == start && !pending_lines_.empty() &&
        pending_lines_.back().offset <= load.size) {
      code.lines = std::exchange(pending_lines_, {});
    }
    if (record.ok()) Add(std::move(code));
  } else if (type == kCodeMove) {
    const auto move = record.Read<DumpCodeMove>();
    const Code* old = CodeAt(VirtualAddress(move.old_address), time);
    if (old == nullptr || !record.ok()) return;
    const VirtualAddress start(move.new_address);
    Add({{start, start + move.size}, time, old->name, old->lines});
  } else if (type == kCodeDebugInfo) {
    pending_code_ = VirtualAddress(record.Read<uint64_t>());
    pending_lines_.clear();
    for (auto count = record.Read<uint64_t>(); count > 0; --count) {
      const auto entry = record.Read<DumpLine>();
      const std::string_view file = record.ReadCString();
      if (!record.ok() || std::ranges::any_of(file, absl::ascii_iscntrl)) {
        return pending_lines_.clear();
      }
      // A lone 0xff stands for the file of the line before.
      if (files_.empty() || (file != "\xff" && file != files_.back())) files_.emplace_back(file);
      pending_lines_.push_back({.offset = static_cast<uint32_t>(VirtualAddress(entry.address) -
                                                                pending_code_ - line_shift_),
                                .line = entry.line,
                                .file = static_cast<uint32_t>(files_.size() - 1)});
    }
    std::ranges::stable_sort(pending_lines_, {}, &Line::offset);
  }
}

void JitSymbols::Add(Code code) {
  if (code.range.end <= code.range.start || code.name.empty()) return;
  by_width_[std::bit_width(code.range.size())].emplace(code.range.start, codes_.size());
  codes_.push_back(std::move(code));
}

const JitSymbols::Code* JitSymbols::CodeAt(VirtualAddress address, Time time) const {
  std::optional<std::pair<bool, uint32_t>> best;  // Whether it was there by then, and how late.
  for (const auto& [width, starts] : by_width_) {
    const uint64_t reach = UINT64_MAX >> (64 - width);
    for (auto entry = starts.upper_bound(address); entry != starts.begin();) {
      const auto [start, position] = *--entry;
      if (address - start > reach) break;
      const Code& code = codes_[position];
      if (code.range.Contains(address)) {
        best = std::max(best, std::optional(std::pair(code.since <= time, position)));
      }
    }
  }
  return best ? &codes_[best->second] : nullptr;
}

std::optional<JitSymbol> JitSymbols::Find(VirtualAddress address, Time time) const {
  const Code* code = CodeAt(address, time);
  if (code == nullptr) return std::nullopt;
  JitSymbol symbol{.name = code->name, .range = code->range};
  const auto next =
      std::ranges::upper_bound(code->lines, address - code->range.start, {},
                               [](const Line& line) { return uint64_t{line.offset}; });
  if (next != code->lines.begin()) {
    symbol.file = files_[next[-1].file];
    symbol.line = next[-1].line;
  }
  return symbol;
}

}  // namespace unspool
