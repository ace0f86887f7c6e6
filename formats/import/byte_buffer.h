#pragma once

#include <cstdlib>
#include <memory>
#include <string_view>

#include "absl/status/status.h"

namespace unspool {

// Room for a whole input. Unlike a string's, its pages cost nothing until they are written, and
// growing it copies none of them.
class ByteBuffer {
 public:
  absl::Status Resize(size_t size);

  char* data() { return data_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {data_.get(), size_}; }

 private:
  std::unique_ptr<char, decltype(&std::free)> data_{nullptr, &std::free};
  size_t size_ = 0;
};

}  // namespace unspool
