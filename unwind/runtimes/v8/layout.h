// Where V8 keeps what we read. Most of it comes from the `v8dbg_*` constants that Node.js exports
// for debuggers; what they leave out is known by version. Node.js builds V8 without pointer
// compression, so a field is a word.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/elf/elf_file.h"

namespace unspool::v8 {

inline constexpr std::string_view kProbeSymbol = "v8dbg_off_fp_function";
inline constexpr std::string_view kKnownVersions = "18, 20, 22 and 24";

// Offsets count from an object's first byte, and frame slots from the frame pointer.
struct Layout {
  // Nothing for an unknown version or build.
  static std::optional<Layout> From(const ElfFile& elf);

  struct {
    int bytes, trusted_bytes, bytecode, code, debug_info, interpreter_data, scope_info, script,
        shared, shared_wrapper;
  } type;
  struct {
    int context_or_marker, function, bytecode, bytecode_offset;
  } slot;
  struct {
    int wasm, regexp;
  } marker;

  int map_instance_type;
  int closure_shared;
  struct {
    int data, scope_info, script, literal_id;
    bool has_unique_id;  // It follows the literal's.
  } shared;
  struct {
    int local_count, first_local;
    std::optional<int> start_position;  // Otherwise it follows the names.
  } scope;
  struct {
    int source, name;
  } script;
  struct {
    int positions, header_size;
  } bytecode;
  struct {
    int data, positions, stream, flags, size;
    int kind_mask, baseline_kind;
    int stream_header_size;
    bool is_own_stream;  // The instructions follow the code object itself, and `stream` is 0.
  } code;
  // Indices into the deoptimisation data of optimised code.
  struct {
    int literals, optimization_id, shared, inlinings;
  } deopt;
};

// As "11.3", or empty if the binary does not say.
std::string VersionOf(const ElfFile& elf);

}  // namespace unspool::v8
