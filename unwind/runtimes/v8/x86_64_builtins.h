#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/elf/elf_file.h"
#include "unwind/runtimes/v8/x86_64_frame_shape.h"

namespace unspool::v8 {

// Whether this is where an interpreted frame waits for its bytecodes' handlers.
bool IsDispatch(ByteSpan code, uint64_t offset);

// The code that V8 generated when it was built, the interpreter included. It lies in the binary,
// and V8 may map it a second time, near the code that it compiles.
class Builtins {
 public:
  struct Site {
    FrameShape shape;
    bool is_in_handler = false;  // Of a bytecode: its time is the interpreted function's own.
    bool is_dispatch = false;
  };

  // Nothing if they cannot be found.
  static std::optional<Builtins> Find(const std::shared_ptr<const ElfFile>& elf);

  ElfRange range() const { return range_; }
  bool have_names() const { return !handlers_.empty(); }
  // See BaselineTable. Empty if the binary does not say.
  ByteSpan bytecode_sizes() const { return bytecode_sizes_; }

  Site SiteAt(ElfAddress pc);

 private:
  ElfRange range_;
  ByteSpan code_;
  ByteSpan bytecode_sizes_;
  std::vector<ElfRange> handlers_;  // In order.
  absl::flat_hash_map<ElfAddress, Site> sites_;
};

}  // namespace unspool::v8
