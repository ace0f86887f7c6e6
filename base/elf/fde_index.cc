#include "base/elf/fde_index.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <vector>

#include "base/elf/section_contents.h"
#include "base/partition_point.h"

namespace unspool {
namespace {

// A row of .eh_frame_hdr's search table. Both count from the start of that section.
struct LinkerTableRow {
  int32_t function;
  int32_t fde;
};

struct EhFrameHeader {
  ElfAddress address;
  ElfAddress eh_frame;
  ByteSpan table;  // Empty if the linker left it out, as it may.
};

std::optional<EhFrameHeader> ReadEhFrameHeader(const ElfFile& elf) {
  const ElfSegment* segment = elf.FindSegment(PT_GNU_EH_FRAME);
  if (segment == nullptr) return std::nullopt;
  EhFrameHeader header{.address = segment->range.start};
  ByteReader reader(elf.BytesAt(header.address));
  const auto version = reader.Read<uint8_t>();
  const auto pointer_encoding = reader.Read<uint8_t>();
  const auto count_encoding = reader.Read<uint8_t>();
  const auto table_encoding = reader.Read<uint8_t>();
  header.eh_frame = ElfAddress(ReadEncodedPointer(reader, pointer_encoding, header.address));
  if (!reader.ok() || version != 1) return std::nullopt;
  const uint64_t count = ReadEncodedPointer(reader, count_encoding, header.address);
  if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count <= UINT32_MAX) {
    header.table = reader.Take(count * sizeof(LinkerTableRow));
  }
  return header;
}

// A static program with no section headers has nothing that points to its .eh_frame, but the
// section opens with the same CIE whichever toolchain built it.
std::optional<ElfAddress> SearchForEhFrame(const ElfFile& elf) {
  constexpr std::string_view kCieAfterLength("\0\0\0\0\1zR\0\1\x78\x10", 11);
  for (const ElfSegment& segment : elf.segments()) {
    if (segment.type != PT_LOAD) continue;
    const size_t found = AsText(segment.bytes).find(kCieAfterLength, sizeof(uint32_t));
    if (found != std::string_view::npos) return segment.range.start + (found - sizeof(uint32_t));
  }
  return std::nullopt;
}

CfiSection LocateEhFrame(const ElfFile& elf, const std::optional<EhFrameHeader>& header) {
  constexpr auto kDialect = CfiSection::Dialect::kEhFrame;
  if (header && !header->table.empty()) {
    return {kDialect, elf.BytesAt(header->eh_frame), header->eh_frame};
  }
  if (const ElfSection* section = elf.FindSection(".eh_frame")) {
    return {kDialect, section->bytes, section->range.start};
  }
  std::optional<ElfAddress> start;
  if (header) {
    start = header->eh_frame;
  } else if (elf.sections().size() <= 1) {
    start = SearchForEhFrame(elf);
  }
  return start ? CfiSection(kDialect, elf.BytesAt(*start), *start) : CfiSection();
}

SectionContents ReadDebugFrame(const ElfFile& elf) {
  return ReadSection(elf, ".debug_frame").value_or(SectionContents());
}

// For a file that is not kept, so that it does no harm if it is overwritten later.
SectionContents CopyDebugFrame(const ElfFile& elf) {
  const SectionContents read = ReadDebugFrame(elf);
  const auto copy = std::make_shared<std::vector<uint8_t>>(read.bytes.begin(), read.bytes.end());
  if (elf.Changed()) return {};
  return {*copy, {copy, copy->data()}};
}

}  // namespace

// One section's FDEs in the order of their functions.
class FdeIndex::SortedFdes {
 public:
  SortedFdes() = default;
  SortedFdes(const CfiSection& section, const EhFrameHeader& header)
      : section_(section), linker_table_(header.table), linker_table_base_(header.address) {}
  // `storage` owns the section's bytes, if the file does not.
  explicit SortedFdes(const CfiSection& section, std::shared_ptr<const void> storage = nullptr)
      : section_(section), storage_(std::move(storage)) {
    for (std::optional<uint64_t> offset = 0; offset; offset = section.RecordAfter(*offset)) {
      if (const auto fde = section.FdeAt(*offset)) rows_.push_back({fde->range.start, *offset});
    }
    std::sort(rows_.begin(), rows_.end(), [](Row a, Row b) { return a.start < b.start; });
  }

  std::optional<Fde> Find(ElfAddress address) const {
    // An empty FDE may share its start with the one that has the code.
    constexpr size_t kMostWithOneStart = 4;
    const size_t above = FirstAbove(address);
    for (size_t back = 1; back <= std::min(above, kMostWithOneStart); ++back) {
      const std::optional<Fde> fde = section_.FdeAt(At(above - back).offset);
      if (fde) return fde->range.Contains(address) ? fde : std::nullopt;
    }
    return std::nullopt;
  }

  std::optional<ElfAddress> NextStart(ElfAddress address) const {
    const size_t above = FirstAbove(address);
    if (above == size()) return std::nullopt;
    return At(above).start;
  }

 private:
  struct Row {
    ElfAddress start;
    uint64_t offset;
  };

  size_t size() const { return rows_.size() + linker_table_.size() / sizeof(LinkerTableRow); }

  Row At(size_t i) const {
    if (linker_table_.empty()) return rows_[i];
    const auto row = ByteReader(linker_table_, i * sizeof(LinkerTableRow)).Read<LinkerTableRow>();
    return {linker_table_base_ + row.function, linker_table_base_ + row.fde - section_.address()};
  }

  size_t FirstAbove(ElfAddress address) const {
    return PartitionPoint(size(), [&](size_t i) { return At(i).start <= address; });
  }

  CfiSection section_;
  std::shared_ptr<const void> storage_;
  // One of the two is empty.
  std::vector<Row> rows_;
  ByteSpan linker_table_;
  ElfAddress linker_table_base_;
};

FdeIndex::FdeIndex(std::shared_ptr<const ElfFile> elf, DebugFileFinder find_debug_file)
    : elf_(std::move(elf)), find_debug_file_(std::move(find_debug_file)) {}
FdeIndex::FdeIndex(FdeIndex&&) noexcept = default;
FdeIndex::~FdeIndex() = default;

const FdeIndex::SortedFdes& FdeIndex::eh_frame() const {
  if (eh_frame_ == nullptr) {
    const std::optional<EhFrameHeader> header = ReadEhFrameHeader(*elf_);
    const CfiSection section = LocateEhFrame(*elf_, header);
    eh_frame_ = header && !header->table.empty() ? std::make_unique<SortedFdes>(section, *header)
                                                 : std::make_unique<SortedFdes>(section);
  }
  return *eh_frame_;
}

const FdeIndex::SortedFdes& FdeIndex::debug_frame() const {
  if (debug_frame_ == nullptr) {
    SectionContents contents = ReadDebugFrame(*elf_);
    if (contents.bytes.empty() && find_debug_file_) {
      if (const auto debug_file = find_debug_file_()) contents = CopyDebugFrame(*debug_file);
    }
    debug_frame_ = std::make_unique<SortedFdes>(
        CfiSection(CfiSection::Dialect::kDebugFrame, contents.bytes, ElfAddress()),
        contents.storage);
  }
  return *debug_frame_;
}

std::optional<Fde> FdeIndex::Find(ElfAddress address) const {
  if (std::optional<Fde> fde = eh_frame().Find(address)) return fde;
  return debug_frame().Find(address);
}

std::optional<ElfRange> FdeIndex::FunctionAt(ElfAddress address) const {
  const std::optional<Fde> fde = Find(address);
  if (!fde) return std::nullopt;
  return fde->range;
}

std::optional<ElfAddress> FdeIndex::NextFunctionStart(ElfAddress address) const {
  const std::optional<ElfAddress> first = eh_frame().NextStart(address);
  const std::optional<ElfAddress> second = debug_frame().NextStart(address);
  if (first && second) return std::min(*first, *second);
  return first ? first : second;
}

}  // namespace unspool
