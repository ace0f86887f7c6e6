// Whether a program can load the shim. C and C++ both read this, and it allocates nothing, since
// the shim asks between vfork and exec.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sampler/find_command.h"

enum program_kind {
  kProgramUsual,  // Or a script, or unreadable.
  kProgramStatic,
  kProgramSetId,
  kProgramForeign,  // Its loader is not x86-64 glibc's, and would complain of the shim.
};

static inline enum program_kind kind_of_open_program(int fd) {
  struct stat file;
  Elf64_Ehdr header;
  if (fstat(fd, &file) != 0 || pread(fd, &header, sizeof header, 0) != (ssize_t)sizeof header ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return kProgramUsual;
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return kProgramForeign;
  if (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
      ((file.st_mode & S_ISGID) && file.st_gid != getgid())) {
    return kProgramSetId;
  }
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment;
    if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
        (ssize_t)sizeof segment) {
      break;
    }
    if (segment.p_type != PT_INTERP) continue;
    char loader[256] = {0};
    if (pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) <= 0) break;
    return strstr(loader, "ld-musl") ? kProgramForeign : kProgramUsual;
  }
  return kProgramStatic;
}

// As execveat() takes them.
static inline enum program_kind kind_of_program_in(int folder, const char* path) {
  if (!path || !*path) return kind_of_open_program(folder);
  const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return kProgramUsual;
  const enum program_kind kind = kind_of_open_program(fd);
  close(fd);
  return kind;
}

static inline enum program_kind kind_of_program_at(const char* path) {
  return kind_of_program_in(AT_FDCWD, path);
}

// Of the program that execvp() would run.
static inline enum program_kind kind_of_command(const char* name) {
  char room[PATH_MAX];
  return kind_of_program_at(find_command(name, room));
}
