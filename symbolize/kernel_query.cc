// The kernel's printf names an address for `%ps`. A BPF program that is attached to nothing calls
// it, and is run once for each address.
#include <linux/bpf.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>

#include "base/unique_fd.h"
#include "symbolize/kernel_namer.h"
#include "symbolize/name_pool.h"

namespace unspool {
namespace {

using MapText = std::array<char, 512>;  // KSYM_NAME_LEN

// The kernel refuses a request unless all that it does not use is zero.
template <typename Fill>
int CallBpf(bpf_cmd command, Fill fill) {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  fill(request);
  return syscall(SYS_bpf, command, &request, sizeof request);
}

uint64_t AsWord(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

UniqueFd CreateTextMap(uint32_t flags) {
  return UniqueFd(CallBpf(BPF_MAP_CREATE, [flags](bpf_attr& request) {
    request.map_type = BPF_MAP_TYPE_ARRAY;
    request.key_size = sizeof(uint32_t);
    request.value_size = sizeof(MapText);
    request.max_entries = 1;
    request.map_flags = flags;
  }));
}

bool TransferText(bpf_cmd command, const UniqueFd& map, MapText& text) {
  const uint32_t key = 0;
  return CallBpf(command, [&](bpf_attr& request) {
           request.map_fd = map.get();
           request.key = AsWord(&key);
           request.value = AsWord(text.data());
         }) == 0;
}

// bpf_snprintf(result, sizeof(MapText), format, &argument, 8);
UniqueFd LoadQueryProgram(const UniqueFd& result) {
  const UniqueFd format = CreateTextMap(BPF_F_RDONLY_PROG);
  MapText text = {"%ps"};
  if (!TransferText(BPF_MAP_UPDATE_ELEM, format, text) ||
      CallBpf(BPF_MAP_FREEZE, [&](bpf_attr& request) { request.map_fd = format.get(); }) != 0) {
    return {};
  }
  constexpr uint8_t kLoadWide = BPF_LD | BPF_DW;  // It takes two instructions' room.
  const bpf_insn program[] = {
      {BPF_LDX | BPF_DW | BPF_MEM, BPF_REG_1, BPF_REG_1, 0, 0},
      {BPF_STX | BPF_DW | BPF_MEM, BPF_REG_10, BPF_REG_1, -8, 0},
      {kLoadWide, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, result.get()},
      {},
      {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, sizeof(MapText)},
      {kLoadWide, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format.get()},
      {},
      {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
      {BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8},
      {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5, 0, 0, 8},
      {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf},
      {BPF_JMP | BPF_EXIT},
  };
  return UniqueFd(CallBpf(BPF_PROG_LOAD, [&](bpf_attr& request) {
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = AsWord(program);
    request.insn_cnt = std::size(program);
    request.license = AsWord("Dual MIT/GPL");
  }));
}

class KernelQueryNamer final : public Namer {
 public:
  bool works() const { return program_.valid(); }

  std::vector<SourceFrames> Name(std::span<const ElfAddress> addresses) override {
    std::vector<SourceFrames> results;
    for (const ElfAddress address : addresses) results.push_back(Query(address.value()));
    return results;
  }

  std::string Note() const override { return ""; }

 private:
  SourceFrames Query(uint64_t address) {
    const auto run = [&](bpf_attr& request) {
      request.test.prog_fd = program_.get();
      request.test.ctx_in = AsWord(&address);
      request.test.ctx_size_in = sizeof address;
    };
    MapText text = {};
    if (CallBpf(BPF_PROG_TEST_RUN, run) != 0 || !TransferText(BPF_MAP_LOOKUP_ELEM, result_, text)) {
      return {};
    }
    // "name", "name [module]", or the address again.
    const std::string_view answer = text.data();
    if (answer.empty() || answer.starts_with("0x")) return {};
    return {names_.OfSymbol(answer.substr(0, answer.find(' ')))};
  }

  UniqueFd result_ = CreateTextMap(0);
  UniqueFd program_ = LoadQueryProgram(result_);
  NamePool names_;
};

}  // namespace

std::unique_ptr<Namer> OpenKernelQueryNamer() {
  auto namer = std::make_unique<KernelQueryNamer>();
  if (!namer->works()) return nullptr;
  return namer;
}

}  // namespace unspool
