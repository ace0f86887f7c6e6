#include "base/elf/elf_file.h"

#include <gelf.h>

#include "absl/strings/escaping.h"
#include "base/file.h"
#include "base/status_macros.h"

namespace unspool {
namespace {

std::vector<ElfSegment> ReadSegments(Elf* elf, ByteSpan bytes) {
  std::vector<ElfSegment> segments;
  size_t count = 0;
  if (elf_getphdrnum(elf, &count) != 0) return segments;
  GElf_Phdr header;
  for (size_t i = 0; i < count && gelf_getphdr(elf, i, &header) != nullptr; ++i) {
    const ElfAddress start(header.p_vaddr);
    segments.push_back({.type = header.p_type,
                        .flags = header.p_flags,
                        .range = {start, start + header.p_memsz},
                        .offset = FileOffset(header.p_offset),
                        .bytes = Slice(bytes, header.p_offset, header.p_filesz)});
  }
  return segments;
}

std::vector<ElfSection> ReadSections(Elf* elf, ByteSpan bytes) {
  constexpr size_t kLongestName = 255;  // Or many headers could share one enormous name.
  std::vector<ElfSection> sections;
  size_t count = 0;
  size_t names_index = 0;
  GElf_Shdr header;
  if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names_index) != 0 ||
      gelf_getshdr(elf_getscn(elf, names_index), &header) == nullptr) {
    return sections;
  }
  const std::string_view names = AsText(Slice(bytes, header.sh_offset, header.sh_size));
  for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header) != nullptr; ++i) {
    const std::string_view name =
        header.sh_name < names.size() ? names.substr(header.sh_name, kLongestName) : "";
    const ElfAddress start(header.sh_addr);
    sections.push_back({.name = std::string(name.substr(0, name.find('\0'))),
                        .type = header.sh_type,
                        .flags = header.sh_flags,
                        .link = header.sh_link,
                        .range = {start, start + header.sh_size},
                        .bytes = header.sh_type == SHT_NOBITS
                                     ? ByteSpan()
                                     : Slice(bytes, header.sh_offset, header.sh_size)});
  }
  return sections;
}

std::string BuildIdInNotes(ByteSpan notes) {
  const auto padding = [](uint32_t size) { return -size & 3u; };
  ByteReader reader(notes);
  while (!reader.at_end()) {
    const auto note = reader.Read<Elf64_Nhdr>();
    const std::string_view owner = AsText(reader.Take(note.n_namesz));
    reader.Skip(padding(note.n_namesz));
    const std::string_view value = AsText(reader.Take(note.n_descsz));
    if (note.n_type == NT_GNU_BUILD_ID && owner == std::string_view("GNU\0", 4)) {
      return absl::BytesToHexString({value.data(), value.size()});
    }
    reader.Skip(padding(note.n_descsz));
  }
  return "";
}

}  // namespace

ElfFile::Opened ElfFile::Open(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenRegularFile(path));
  return FromFd(std::move(fd));
}

ElfFile::Opened ElfFile::FromFd(UniqueFd fd) {
  std::shared_ptr<ElfFile> elf(new ElfFile);
  ASSIGN_OR_RETURN(elf->file_, MappedFile::Map(std::move(fd)));
  elf->bytes_ = elf->file_->bytes();
  return Parse(std::move(elf));
}

ElfFile::Opened ElfFile::FromBytes(std::vector<uint8_t> bytes) {
  std::shared_ptr<ElfFile> elf(new ElfFile);
  elf->owned_bytes_ = std::move(bytes);
  elf->bytes_ = elf->owned_bytes_;
  return Parse(std::move(elf));
}

ElfFile::Opened ElfFile::Parse(std::shared_ptr<ElfFile> elf) {
  elf_version(EV_CURRENT);
  const ByteSpan bytes = elf->bytes_;
  const std::unique_ptr<Elf, int (*)(Elf*)> handle(
      elf_memory(const_cast<char*>(AsText(bytes).data()), bytes.size()), elf_end);
  GElf_Ehdr header;
  if (gelf_getehdr(handle.get(), &header) == nullptr || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return absl::InvalidArgumentError("not a little-endian ELF file");
  }
  elf->is_64_bit_ = header.e_ident[EI_CLASS] == ELFCLASS64;
  elf->entry_ = ElfAddress(header.e_entry);
  elf->segments_ = ReadSegments(handle.get(), bytes);
  elf->sections_ = ReadSections(handle.get(), bytes);
  // Sections first: a separate debug file keeps program headers whose offsets no longer hold.
  for (const ElfSection& section : elf->sections_) {
    if (section.type == SHT_NOTE && elf->build_id_.empty()) {
      elf->build_id_ = BuildIdInNotes(section.bytes);
    }
  }
  for (const ElfSegment& segment : elf->segments_) {
    if (segment.type == PT_NOTE && elf->build_id_.empty()) {
      elf->build_id_ = BuildIdInNotes(segment.bytes);
    }
  }
  return elf;
}

const ElfSegment* ElfFile::FindSegment(uint32_t type) const {
  for (const ElfSegment& segment : segments_) {
    if (segment.type == type) return &segment;
  }
  return nullptr;
}

const ElfSection* ElfFile::FindSection(std::string_view name) const {
  for (const ElfSection& section : sections_) {
    if (section.name == name) return &section;
  }
  return nullptr;
}

ByteSpan ElfFile::BytesAt(ElfAddress address) const {
  for (const ElfSegment& segment : segments_) {
    const uint64_t offset = address - segment.range.start;
    if (segment.type == PT_LOAD && offset < segment.bytes.size()) {
      return segment.bytes.subspan(offset);
    }
  }
  return {};
}

std::optional<ElfAddress> ElfFile::AddressOfCodeMapping(FileOffset offset, uint64_t size) const {
  std::optional<ElfAddress> address;
  uint64_t most_overlap = 0;
  for (const ElfSegment& segment : segments_) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    const FileOffset start = std::max(offset, segment.offset);
    const FileOffset end = std::min(offset + size, segment.offset + segment.range.size());
    if (start < end && end - start > most_overlap) {
      most_overlap = end - start;
      address = segment.range.start + (offset - segment.offset);
    }
  }
  return address;
}

}  // namespace unspool
