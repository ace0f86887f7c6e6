#include "unwind/runtimes/hotspot/hotspot.h"

#include "base/elf/symbols.h"
#include "unwind/runtimes/hotspot/x86_64_step.h"

namespace unspool {
namespace hotspot {
namespace {

class JvmBinary final : public RuntimeBinary {
 public:
  JvmBinary(std::shared_ptr<const ElfFile> elf, RuntimeLog& log)
      : elf_(std::move(elf)), log_(log) {}

  std::string_view technology() const override { return "JVM"; }
  std::string_view perf_map_advice() const override {
    return "start it with -XX:+PreserveFramePointer and run jcmd PID Compiler.perfmap";
  }
  std::unique_ptr<RuntimeProcess> Attach(VirtualAddress load_base) override;

  const ElfFile& elf() const { return *elf_; }
  RuntimeLog& log() const { return log_; }

  // The first process that can be read tells it for all. Null until then, and for an unknown
  // version.
  const Layout* LayoutFrom(const Library& library, const MemoryReader& memory) {
    if (!is_described_) Describe(library, memory);
    return layout_ ? &*layout_ : nullptr;
  }

 private:
  void Describe(const Library& library, const MemoryReader& memory) {
    const std::optional<VmStructs> structs = VmStructs::Read(library, memory);
    if (!structs) return;
    const auto address_of = [&](const std::string& name) {
      const auto variable = structs->FindStatic("Abstract_VM_Version::" + name);
      return library.Locate(variable.value_or(ElfAddress()));
    };
    const auto version = memory.Read<int32_t>(address_of("_vm_major_version"));
    const auto release = memory.Read<uint64_t>(address_of("_s_vm_release"));
    if (!version || !release) return;
    is_described_ = true;
    layout_ = Layout::From(*structs, *elf_, *version);
    if (layout_) return;
    log_.Notice("HotSpot " + std::string(library.TextAt(*release)) +
                " is not a version that unspool knows (" + std::to_string(kOldestVersion) + " to " +
                std::to_string(kNewestVersion) + "), so its stacks have native frames only");
  }

  std::shared_ptr<const ElfFile> elf_;
  RuntimeLog& log_;
  bool is_described_ = false;
  std::optional<Layout> layout_;
};

class JvmProcess final : public RuntimeProcess, FrameStepper {
 public:
  JvmProcess(JvmBinary& binary, VirtualAddress load_base)
      : binary_(binary), library_{binary.elf(), load_base} {}

  FrameStepper* Begin(const RuntimeSample& sample) override {
    sample_ = &sample;
    if (code_) code_->cache.Tidy();
    return this;
  }

  Outcome Step(Cursor& cursor, const CodeRegion* /*region*/,
               std::vector<UnwoundFrame>& frames) override {
    if (!code_ && !Connect(cursor.pc())) return {};
    if (!code_->cache.Contains(cursor.pc())) return {};
    unloads_.PollIfOlderThanSample(vm());
    const Outcome outcome = StepOverJavaFrame(vm(), *code_, sample_->code, cursor, frames);
    if (!has_advised_ && !has_dense_scopes_) AdviseOnInlining();
    return outcome;
  }

 private:
  Vm vm() {
    return {*layout_, library_, sample_->memory, sample_->time, unloads_, has_dense_scopes_};
  }

  // The code cache is all set up before any of it runs.
  bool Connect(VirtualAddress pc) {
    if (sample_->time < last_attempt_) return false;
    last_attempt_ = Clock::now();
    layout_ = binary_.LayoutFrom(library_, sample_->memory);
    std::optional<CodeCache> cache = layout_ != nullptr ? CodeCache::Read(vm()) : std::nullopt;
    if (!cache || !cache->Contains(pc)) return false;
    has_dense_scopes_ = vm().Flag("DebugNonSafepoints").value_or(false);
    code_.emplace(GeneratedCode{*std::move(cache), FrameNames(binary_.log())});
    return true;
  }

  void AdviseOnInlining() {
    constexpr int64_t kSamplesWorthAdvice = 50;
    if (code_->compiled_samples < kSamplesWorthAdvice) return;
    has_advised_ = true;
    binary_.log().Notice(
        "time in an inlined Java method may be shown in its caller or a neighbour; to sharpen it, "
        "start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
  }

  JvmBinary& binary_;
  const Library library_;
  const RuntimeSample* sample_ = nullptr;  // Valid during a walk.
  Time last_attempt_;
  const Layout* layout_ = nullptr;
  UnloadWatch unloads_;
  std::optional<GeneratedCode> code_;
  bool has_dense_scopes_ = false;
  bool has_advised_ = false;
};

std::unique_ptr<RuntimeProcess> JvmBinary::Attach(VirtualAddress load_base) {
  if (is_described_ && !layout_) return nullptr;
  return std::make_unique<JvmProcess>(*this, load_base);
}

}  // namespace
}  // namespace hotspot

std::unique_ptr<RuntimeBinary> DetectHotSpot(const std::shared_ptr<const ElfFile>& elf,
                                             RuntimeLog& log) {
  if (!SymbolTable::Dynamic(*elf).Find(hotspot::kStructsSymbol)) return nullptr;
  return std::make_unique<hotspot::JvmBinary>(elf, log);
}

}  // namespace unspool
