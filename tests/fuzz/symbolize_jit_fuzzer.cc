// The input is a perf map or a jitdump, which arrives in two parts.

#include <sys/mman.h>

#include <cstdlib>

#include "base/file.h"
#include "symbolize/jit_symbols.h"

namespace unspool {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = AsText({data, size});
  const UniqueFd file(memfd_create("input", 0));
  JitSymbols symbols{UniqueFd(dup(file.get()))};
  for (const std::string_view part : {text.substr(0, size / 2), text.substr(size / 2)}) {
    WriteAll(file.get(), part, "input").IgnoreError();
    symbols.Update();
  }
  // Any word of a jitdump may be an address, and a perf map's are most often small.
  for (ByteReader words({data, size}); words.ok();) {
    const auto word = words.Read<uint64_t>();
    for (const VirtualAddress address : {VirtualAddress(word), VirtualAddress(word % 4096)}) {
      const std::optional<JitSymbol> symbol = symbols.Find(address, Time(Duration(word >> 1)));
      if (symbol && !symbol->range.Contains(address)) std::abort();
    }
  }
  return 0;
}

}  // namespace unspool
