#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

namespace unspool {

absl::Status ErrnoError(std::string_view what) {
  return absl::ErrnoToStatus(errno, {what.data(), what.size()});
}

absl::StatusOr<UniqueFd> OpenRegularFile(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return ErrnoError("cannot open " + path);
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError(path + " is not a regular file");
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents;
  if (!fd.valid() || !RereadFile(fd.get(), contents)) return ErrnoError("cannot read " + path);
  return contents;
}

bool RereadFile(int fd, std::string& contents) {
  contents.clear();
  char block[16 << 10];
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(pread(fd, block, sizeof block, contents.size()));
    if (size <= 0) return size == 0;
    contents.append(block, size);
  }
}

absl::Status WriteAll(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (size < 0) return ErrnoError("cannot write " + std::string(name));
    bytes.remove_prefix(size);
  }
  return absl::OkStatus();
}

std::string_view Basename(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string FolderOf(std::string_view path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

}  // namespace unspool
