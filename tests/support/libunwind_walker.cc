#include "tests/support/libunwind_walker.h"

#include <libunwind-ptrace.h>

#include "absl/container/flat_hash_map.h"
#include "base/memory_reader.h"

namespace unspool {

struct LibunwindWalker::State {
  static constexpr size_t kPageSize = 4096;

  static int ReadWord(unw_addr_space_t, unw_word_t address, unw_word_t* word, int, void*) {
    const StackSample& sample = *walking->sample;
    const uint64_t offset = address - sample.registers.sp().value();
    ByteReader reader(sample.stack, offset);
    if (reader.remaining() < sizeof *word) {
      reader = ByteReader(sample.red_zone, offset + sample.red_zone.size());
    }
    if (reader.remaining() < sizeof *word) {
      const uint64_t start = address - address % kPageSize;
      std::vector<uint8_t>& page = walking->pages[start];
      if (page.empty()) {
        page.resize(kPageSize + sizeof *word);
        page.resize(walking->memory.ReadSome(VirtualAddress(start), page));
      }
      reader = ByteReader(page, address - start);
    }
    *word = reader.Read<unw_word_t>();
    return reader.ok() ? 0 : -UNW_EINVAL;
  }

  static int ReadRegister(unw_addr_space_t, unw_regnum_t number, unw_word_t* word, int, void*) {
    if (static_cast<unsigned>(number) >= kRegisterCount) return -UNW_EBADREG;
    *word = walking->sample->registers[static_cast<Register>(number)];
    return 0;
  }

  // The accessors' own argument is taken: libunwind finds the binaries through it.
  static inline State* walking = nullptr;

  ProcessMemory memory;
  void* process;
  unw_addr_space_t space = nullptr;
  const StackSample* sample = nullptr;
  absl::flat_hash_map<uint64_t, std::vector<uint8_t>> pages;
};

LibunwindWalker::LibunwindWalker(pid_t pid)
    : state_(new State{ProcessMemory(pid), _UPT_create(pid)}) {
  unw_accessors_t accessors = _UPT_accessors;
  accessors.access_mem = State::ReadWord;
  accessors.access_reg = State::ReadRegister;
  state_->space = unw_create_addr_space(&accessors, 0);
  unw_set_caching_policy(state_->space, UNW_CACHE_GLOBAL);
  unw_set_cache_size(state_->space, 1 << 15, 0);
}

LibunwindWalker::~LibunwindWalker() {
  unw_destroy_addr_space(state_->space);
  _UPT_destroy(state_->process);
}

bool LibunwindWalker::Walk(const StackSample& sample, std::vector<VirtualAddress>& counters) {
  constexpr size_t kMostFrames = 100'000;
  State::walking = state_.get();
  state_->sample = &sample;
  counters.clear();
  unw_cursor_t cursor;
  int step = unw_init_remote(&cursor, state_->space, state_->process) == 0 ? 1 : -1;
  for (; step > 0 && counters.size() < kMostFrames; step = unw_step(&cursor)) {
    unw_word_t pc = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    counters.emplace_back(pc);
  }
  return step == 0;
}

}  // namespace unspool
