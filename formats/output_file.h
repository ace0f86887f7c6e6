#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "formats/byte_sink.h"

namespace unspool {

// A file that appears whole or not at all: until Commit() succeeds, what was at the path stays.
// A symbolic link is followed and kept. What cannot be replaced (standard output as "-", a device,
// a pipe, a file in a folder that we may not write to) is written in place.
class OutputFile : public ByteSink {
 public:
  // Fails now if the path cannot be written.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Open(const std::string& path);
  ~OutputFile() override;

  const std::string& path() const { return path_; }

  // The descriptor of the file that we made, for fchown. -1 when writing in place.
  int new_file_fd() const { return folder_.valid() ? fd_.get() : -1; }

  // Whether writing failed because nothing reads the pipe any more.
  bool reader_left() const { return reader_left_; }

  // An error is kept for Commit().
  void Append(std::string_view bytes) override;
  absl::Status Commit();

 private:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}

  absl::Status OpenTarget();
  absl::Status OpenInPlace(int flags);
  bool OpenReplacement(const std::string& folder);
  void Write(std::string_view bytes);
  absl::Status Failure() const;

  std::string path_;  // As the user gave it.
  UniqueFd fd_;
  UniqueFd folder_;  // Where the new file goes, with the two names below.
  std::string final_name_;
  std::string temporary_name_;  // Empty while the new file has no name.
  bool must_truncate_ = false;
  bool reader_left_ = false;
  std::string buffer_;
  absl::Status status_;
};

}  // namespace unspool
