#include "unwind/runtimes/v8/v8.h"

#include "base/elf/symbols.h"
#include "unwind/runtimes/v8/x86_64_stepper.h"

namespace unspool {
namespace v8 {
namespace {

class NodeBinary final : public RuntimeBinary {
 public:
  NodeBinary(const std::shared_ptr<const ElfFile>& elf, RuntimeLog& log) {
    const std::optional<Layout> layout = Layout::From(*elf);
    if (std::optional<Builtins> builtins = Builtins::Find(elf)) {
      engine_.emplace(
          Engine{elf, layout.value_or(Layout()), layout.has_value(), *std::move(builtins), log});
      if (layout) return;
    }
    const std::string version = VersionOf(*elf);
    log.Notice("this build of V8" + (version.empty() ? "" : " " + version) +
               " is not one that unspool knows (those of Node.js " + std::string(kKnownVersions) +
               "), so its JavaScript frames are named only from a perf map; for one, " +
               std::string(perf_map_advice()));
  }

  std::string_view technology() const override { return "Node"; }
  std::string_view perf_map_advice() const override {
    return "start it with --perf-basic-prof --interpreted-frames-native-stack";
  }
  std::unique_ptr<RuntimeProcess> Attach(VirtualAddress /*load_base*/) override {
    return engine_ ? std::make_unique<Stepper>(*engine_) : nullptr;
  }

 private:
  std::optional<Engine> engine_;
};

}  // namespace
}  // namespace v8

std::unique_ptr<RuntimeBinary> DetectV8(const std::shared_ptr<const ElfFile>& elf,
                                        RuntimeLog& log) {
  if (!SymbolTable::Dynamic(*elf).Find(v8::kProbeSymbol)) return nullptr;
  return std::make_unique<v8::NodeBinary>(elf, log);
}

}  // namespace unspool
