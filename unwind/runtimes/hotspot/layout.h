// Where one build of HotSpot keeps what a walk needs.
//
//   20  Compressed integers no longer contain a zero byte. Collections, and no longer a sweeper
//       thread, free compiled code.
//   21  Virtual threads. A method's flags move into a class of their own.
//   23  An nmethod's pointers become offsets, and its debug data moves out of the code cache.
//   25  So does its table of methods.
#pragma once

#include <optional>

#include "unwind/runtimes/hotspot/vm_structs.h"

namespace unspool::hotspot {

inline constexpr int kOldestVersion = 17;
inline constexpr int kNewestVersion = 25;

// No object that we copy whole is larger.
inline constexpr uint32_t kLargestObject = 1024;

struct Layout {
  // Nothing for a version that we do not know, or that lacks something.
  static std::optional<Layout> From(const VmStructs& structs, const ElfFile& elf, int version);

  bool integers_avoid_zero = false;
  bool has_sweeper = false;

  struct {
    ElfAddress heaps, call_stub_return, interpreter, flags, flag_count;
    // These are not in the tables, and a stripped library does without them.
    std::optional<ElfRange> stub_list, return_barrier, unload_count, redefinition_count;
  } statics;

  struct {
    Field length, data;
  } array;
  struct {
    uint32_t size;
    Field start, end, segment_map, log2_segment_size;
  } heap;
  struct {
    uint32_t size;
    Field used;
  } block;
  // Of a position and its `_offset`, a version has one.
  struct {
    Field name, size, frame_words, frame_complete;
    Field code, code_offset, data_offset, mutable_data, relocation_size;
  } blob;
  struct {
    uint32_t size;
    Field method, compile_id, original_pc_offset, stubs_offset;
    Field deopt_handler, deopt_handler_offset, deopt_mh_handler, deopt_mh_handler_offset;
    Field immutable_data, scopes, scopes_offset, pcs_offset, pcs_end_offset, metadata_offset;
  } nmethod;
  struct {
    uint32_t size;
    Field pc_offset, scope_offset;
  } pc_desc;
  struct {
    uint32_t size;
    Field buffer, end;
  } stub_queue;
  struct {
    uint32_t header_size;
    Field size, description;
  } codelet;
  struct {
    Field const_method;
  } method;
  struct {
    uint32_t size;
    Field pool, words, flags, code_size, name_index;
  } const_method;
  struct {
    uint32_t size;
    Field holder, length, source_file_index;
  } pool;
  struct {
    Field name;
  } klass;
  struct {
    Field hash_and_references, length, body;
  } symbol;
  struct {
    uint32_t size;
    Field name, address;
  } flag;
};

}  // namespace unspool::hotspot
