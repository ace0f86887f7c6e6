#include "symbolize/kernel_namer.h"

#include <algorithm>
#include <charconv>

#include "base/file.h"
#include "symbolize/demangle.h"

namespace unspool {
namespace {

class KernelNamer final : public Namer {
 public:
  explicit KernelNamer(const std::string& path) {
    text_ = ReadFile(path).value_or("");
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      uint64_t address = 0;
      const std::string_view tail(std::from_chars(line.begin(), line.end(), address, 16).ptr,
                                  line.end());
      if (address != 0 && tail.size() > 3) {
        symbols_.push_back({ElfAddress(address), tail.substr(3, tail.find('\t') - 3)});
      }
    }
    std::ranges::stable_sort(symbols_, {}, &Symbol::start);
  }

  std::vector<SourceFrames> Name(std::span<const ElfAddress> addresses) override {
    std::vector<SourceFrames> results;
    for (const ElfAddress address : addresses) {
      const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
      results.emplace_back();
      if (next != symbols_.begin()) results.back().push_back({BaseSymbol(next[-1].name)});
    }
    return results;
  }

  std::string Note() const override { return ""; }

 private:
  struct Symbol {
    ElfAddress start;
    std::string_view name;
  };

  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace

std::unique_ptr<Namer> OpenKernelNamer(const std::string& path) {
  return std::make_unique<KernelNamer>(path);
}

}  // namespace unspool
