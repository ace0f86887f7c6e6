#include "tests/support/scratch.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace unspool {

std::string TestPath(std::string_view relative) {
  return std::string(UNSPOOL_TESTS_DIR "/").append(relative);
}

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "unspool-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::Path(std::string_view name) const { return (folder_ + "/").append(name); }

std::string Scratch::Write(std::string_view name, std::string_view contents) const {
  std::string path = Path(name);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

std::string Scratch::Run(const std::string& command) const {
  FILE* pipe = popen(("cd '" + folder_ + "' && " + command).c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot start: " + command);
  std::string output;
  char block[4096];
  while (const size_t size = fread(block, 1, sizeof block, pipe)) output.append(block, size);
  if (pclose(pipe) != 0) throw std::runtime_error("failed: " + command);
  return output;
}

}  // namespace unspool
