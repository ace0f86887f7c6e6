#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace unspool {

// "<what>: <the text of errno>", under the status code that matches errno.
absl::Status ErrnoError(std::string_view what);

// Opens a regular file to read. It never blocks on a FIFO or opens a terminal.
absl::StatusOr<UniqueFd> OpenRegularFile(const std::string& path);

// Reads to the end, which suits /proc, whose files report no size.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// Reads an open file again from its start into `contents`, reusing that string's storage.
bool RereadFile(int fd, std::string& contents);

// `name` is for the error message.
absl::Status WriteAll(int fd, std::string_view bytes, std::string_view name);

std::string_view Basename(std::string_view path);
// `.` for a bare name.
std::string FolderOf(std::string_view path);

}  // namespace unspool
