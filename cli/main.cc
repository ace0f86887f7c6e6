#include <cstdio>
#include <string_view>
#include <vector>

#include "cli/subcommands.h"

namespace unspool {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  absl::StatusOr<int> (*run)(Arguments);
  int error_status = 2;
};

const std::vector<Subcommand>& Subcommands() {
  static const std::vector<Subcommand> kSubcommands = {};
  return kSubcommands;
}

int Main(Arguments arguments) {
  if (!arguments.empty() && arguments[0] == "--version") {
    std::puts("unspool " UNSPOOL_VERSION);
    return 0;
  }
  for (const Subcommand& subcommand : Subcommands()) {
    if (arguments.empty() || arguments[0] != subcommand.name) continue;
    const absl::StatusOr<int> status = subcommand.run(arguments.subspan(1));
    if (status.ok()) return *status;
    std::fprintf(stderr, "unspool: %s\n", std::string(status.status().message()).c_str());
    return subcommand.error_status;
  }
  return 2;
}

}  // namespace
}  // namespace unspool

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return unspool::Main(arguments);
}
