#pragma once

#include <string>
#include <string_view>

namespace unspool {

// A file or folder of the source tree's tests/.
std::string TestPath(std::string_view relative);

// A temporary folder that is removed with its owner.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string Path(std::string_view name) const;
  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view contents) const;
  // Runs a shell command here and returns its standard output. Throws if the command fails.
  std::string Run(const std::string& command) const;

 private:
  std::string folder_;
};

}  // namespace unspool
