#include "symbolize/elf_namer.h"

#include "symbolize/demangle.h"
#include "symbolize/symbol_index.h"
#include "symbolize/x86_64_plt.h"

namespace unspool {
namespace {

class ElfNamer final : public Namer {
 public:
  explicit ElfNamer(ModuleFile file)
      : file_(std::move(file)), fdes_(file_.elf), symbols_(std::vector{file_.elf.get()}) {}

  std::vector<SourceFrames> Name(std::span<const ElfAddress> addresses) override {
    std::vector<SourceFrames> results;
    for (const ElfAddress address : addresses) results.push_back({FunctionAt(address)});
    if (file_.elf->Changed()) results.assign(addresses.size(), {});
    return results;
  }

  std::string Note() const override { return ""; }

 private:
  std::string_view Keep(std::string_view text) { return strings_[strings_.Intern(text)]; }

  SourceFrame FunctionAt(ElfAddress address) {
    if (const auto stub = FindPltStub(*file_.elf, address); stub && !stub->symbol.empty()) {
      return {.name = Keep(Demangle(stub->symbol) + "@plt")};
    }
    if (const auto match = symbols_.Find(address, fdes_)) {
      return {.name = Keep(Demangle(match->names.front()))};
    }
    const auto function = fdes_.FunctionAt(address);
    return {.name = Keep(OffsetName(file_.path, function ? function->start : address))};
  }

  ModuleFile file_;
  FdeIndex fdes_;
  SymbolIndex symbols_;
  StringPool strings_;
};

}  // namespace

std::unique_ptr<Namer> OpenElfNamer(ModuleFile file, const SymbolizerOptions& /*options*/) {
  return std::make_unique<ElfNamer>(std::move(file));
}

}  // namespace unspool
