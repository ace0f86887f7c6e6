#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/unique_fd.h"

namespace unspool {

// Its views last until the next Update().
struct JitSymbol {
  std::string_view name;
  VirtualRange range;
  std::string_view file;  // Empty if unknown.
  uint32_t line = 0;      // 0 if unknown.
};

// The names that one process's JIT compiler has published, in a perf map (/tmp/perf-PID.map) or
// a jitdump (the jit-PID.dump that it maps), told apart by content.
class JitSymbols {
 public:
  explicit JitSymbols(UniqueFd fd) : fd_(std::move(fd)) {}

  // Reads what was appended since the last call; with nothing new it is one system call. A perf
  // map has no times, so its new lines are known only to be younger than the last call's `now`.
  void Update(Time now = Clock::now());

  // The code that was at `address` at `time` where that is known, else the latest.
  std::optional<JitSymbol> Find(VirtualAddress address, Time time) const;

 private:
  struct Line {
    uint32_t offset;  // From the code's start.
    uint32_t line;
    uint32_t file;  // In `files_`.
  };
  struct Code {
    VirtualRange range;
    Time since;
    std::string name;
    std::vector<Line> lines;
  };
  enum class Format : uint8_t { kUnknown, kPerfMap, kJitdump, kDamaged };

  bool WasRewritten() const;
  // Each returns how many bytes it is done with, which may be more than it was given.
  uint64_t Parse(ByteSpan bytes);
  uint64_t ParseMapLines(std::string_view text);
  uint64_t ParseDumpRecords(ByteSpan bytes);
  void ParseDumpRecord(uint32_t type, Time time, ByteReader record);
  void Add(Code code);
  const Code* CodeAt(VirtualAddress address, Time time) const;

  UniqueFd fd_;
  uint64_t offset_ = 0;
  Format format_ = Format::kUnknown;
  bool has_monotonic_times_ = false;
  uint32_t line_shift_ = 0;
  std::string last_text_;  // What a perf map had just before `offset_`.
  Time last_update_ = Time::min();
  std::deque<Code> codes_;  // In the file's order.
  // Positions in `codes_`, by the bit width of the size and then the start. Code of one width
  // that covers an address starts within a known distance of it.
  std::map<int, std::multimap<VirtualAddress, uint32_t>> by_width_;
  std::deque<std::string> files_;
  // A jitdump gives a function's lines just before the function.
  VirtualAddress pending_code_;
  std::vector<Line> pending_lines_;
};

}  // namespace unspool
