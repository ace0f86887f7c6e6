#pragma once

#include <elf.h>

#include "base/elf/elf_file.h"

namespace unspool {

inline constexpr ElfAddress kBareElfStart(0x1000);

// An ELF file with no sections, whose one segment holds `contents` at kBareElfStart.
inline std::shared_ptr<const ElfFile> MakeBareElf(ByteSpan contents) {
  const struct {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
  } headers = {{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                .e_type = ET_DYN,
                .e_machine = EM_X86_64,
                .e_version = EV_CURRENT,
                .e_phoff = sizeof(Elf64_Ehdr),
                .e_ehsize = sizeof(Elf64_Ehdr),
                .e_phentsize = sizeof(Elf64_Phdr),
                .e_phnum = 1},
               {.p_type = PT_LOAD,
                .p_flags = PF_R | PF_W | PF_X,
                .p_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
                .p_vaddr = kBareElfStart.value(),
                .p_filesz = contents.size(),
                .p_memsz = contents.size()}};
  std::vector<uint8_t> bytes(sizeof headers + contents.size());
  std::memcpy(bytes.data(), &headers, sizeof headers);
  std::copy(contents.begin(), contents.end(), bytes.begin() + sizeof headers);
  return ElfFile::FromBytes(std::move(bytes)).value();
}

}  // namespace unspool
