#include "unwind/runtimes/hotspot/layout.h"

#include "base/elf/symbols.h"

namespace unspool::hotspot {
namespace {

// Looks up what a walk cannot do without, and remembers whether anything was missing.
class Requirements {
 public:
  explicit Requirements(const VmStructs& structs) : structs_(structs) {}

  bool met() const { return met_; }

  Field Member(std::string_view name, std::string_view former_name = {}) {
    Field field = structs_.FindField(name);
    if (!field) field = structs_.FindField(former_name);
    Require(field && field.offset < kLargestObject);
    return field;
  }

  // A member of an object that is embedded in another.
  Field Nested(std::string_view outer, std::string_view inner) {
    Field field = Member(inner);
    field.offset += Member(outer).offset;
    return field;
  }

  ElfAddress Static(std::string_view name) {
    const std::optional<ElfAddress> address = structs_.FindStatic(name);
    Require(address.has_value());
    return address.value_or(ElfAddress());
  }

  uint32_t Size(std::string_view type) {
    const uint32_t size = structs_.SizeOf(type);
    Require(size > 0 && size <= kLargestObject / 2);
    return size;
  }

 private:
  void Require(bool condition) { met_ &= condition; }

  const VmStructs& structs_;
  bool met_ = true;
};

void DescribeCodeCache(Requirements& need, Layout& layout) {
  layout.array = {need.Member("GrowableArrayBase::_len"), need.Member("GrowableArray<int>::_data")};
  layout.heap = {.size = need.Size("CodeHeap"),
                 .start = need.Nested("CodeHeap::_memory", "VirtualSpace::_low_boundary"),
                 .end = need.Nested("CodeHeap::_memory", "VirtualSpace::_high_boundary"),
                 .segment_map = need.Nested("CodeHeap::_segmap", "VirtualSpace::_low_boundary"),
                 .log2_segment_size = need.Member("CodeHeap::_log2_segment_size")};
  layout.block = {need.Size("HeapBlock"),
                  need.Nested("HeapBlock::_header", "HeapBlock::Header::_used")};
  layout.stub_queue = {need.Size("StubQueue"), need.Member("StubQueue::_stub_buffer"),
                       need.Member("StubQueue::_queue_end")};
  layout.codelet = {need.Size("InterpreterCodelet"), need.Member("InterpreterCodelet::_size"),
                    need.Member("InterpreterCodelet::_description")};
  layout.pc_desc = {need.Size("PcDesc"), need.Member("PcDesc::_pc_offset"),
                    need.Member("PcDesc::_scope_decode_offset")};
}

void DescribeBlobs(const VmStructs& structs, Requirements& need, Layout& layout) {
  auto& blob = layout.blob;
  blob.name = need.Member("CodeBlob::_name");
  blob.size = need.Member("CodeBlob::_size");
  blob.frame_words = need.Member("CodeBlob::_frame_size");
  blob.frame_complete = need.Member("CodeBlob::_frame_complete_offset");
  blob.data_offset = need.Member("CodeBlob::_data_offset");
  auto& nmethod = layout.nmethod;
  nmethod.size = need.Size("nmethod");
  nmethod.method = need.Member("nmethod::_method", "CompiledMethod::_method");
  nmethod.compile_id = need.Member("nmethod::_compile_id");
  nmethod.original_pc_offset = need.Member("nmethod::_orig_pc_offset");
  nmethod.stubs_offset = need.Member("nmethod::_stub_offset");
  nmethod.pcs_offset = need.Member("nmethod::_scopes_pcs_offset");
  nmethod.immutable_data = structs.FindField("nmethod::_immutable_data");
  if (nmethod.immutable_data) {
    blob.code_offset = need.Member("CodeBlob::_code_offset");
    nmethod.deopt_handler_offset = need.Member("nmethod::_deopt_handler_offset");
    nmethod.deopt_mh_handler_offset = need.Member("nmethod::_deopt_mh_handler_offset");
    nmethod.scopes_offset = need.Member("nmethod::_scopes_data_offset");
    nmethod.pcs_end_offset = nmethod.scopes_offset;
  } else {
    blob.code = need.Member("CodeBlob::_code_begin");
    nmethod.deopt_handler = need.Member("CompiledMethod::_deopt_handler_begin");
    nmethod.deopt_mh_handler = need.Member("CompiledMethod::_deopt_mh_handler_begin");
    nmethod.scopes = need.Member("CompiledMethod::_scopes_data_begin");
    nmethod.pcs_end_offset = need.Member("nmethod::_dependencies_offset");
  }
  blob.mutable_data = structs.FindField("CodeBlob::_mutable_data");
  if (blob.mutable_data) {
    blob.relocation_size = need.Member("CodeBlob::_relocation_size");
  } else {
    nmethod.metadata_offset = need.Member("nmethod::_metadata_offset");
  }
}

void DescribeMethods(Requirements& need, Layout& layout) {
  layout.method = {need.Member("Method::_constMethod")};
  layout.const_method = {.size = need.Size("ConstMethod"),
                         .pool = need.Member("ConstMethod::_constants"),
                         .words = need.Member("ConstMethod::_constMethod_size"),
                         .flags = need.Member("ConstMethod::_flags._flags", "ConstMethod::_flags"),
                         .code_size = need.Member("ConstMethod::_code_size"),
                         .name_index = need.Member("ConstMethod::_name_index")};
  layout.pool = {need.Size("ConstantPool"), need.Member("ConstantPool::_pool_holder"),
                 need.Member("ConstantPool::_length"),
                 need.Member("ConstantPool::_source_file_name_index")};
  layout.klass = {need.Member("Klass::_name")};
  layout.symbol = {need.Member("Symbol::_hash_and_refcount"), need.Member("Symbol::_length"),
                   need.Member("Symbol::_body")};
}

}  // namespace

std::optional<Layout> Layout::From(const VmStructs& structs, const ElfFile& elf, int version) {
  if (version < kOldestVersion || version > kNewestVersion) return std::nullopt;
  Requirements need(structs);
  Layout layout{};
  layout.integers_avoid_zero = version >= 20;
  layout.has_sweeper = version < 20;
  const SymbolTable symbols = SymbolTable::Full(elf);
  layout.statics = {
      .heaps = need.Static("CodeCache::_heaps"),
      .call_stub_return = need.Static("StubRoutines::_call_stub_return_address"),
      .interpreter = need.Static("AbstractInterpreter::_code"),
      .flags = need.Static("JVMFlag::flags"),
      .flag_count = need.Static("JVMFlag::numFlags"),
      .stub_list = symbols.Find("_ZN12StubCodeDesc5_listE"),
      .return_barrier = symbols.Find("_ZN12StubRoutines19_cont_returnBarrierE"),
      .unload_count = symbols.Find("_ZN17DependencyContext25_cleaning_epoch_monotonicE"),
      .redefinition_count = symbols.Find("_ZN11JvmtiExport19_redefinition_countE")};
  layout.flag = {need.Size("JVMFlag"), need.Member("JVMFlag::_name"),
                 need.Member("JVMFlag::_addr")};
  DescribeCodeCache(need, layout);
  DescribeBlobs(structs, need, layout);
  DescribeMethods(need, layout);
  return need.met() ? std::optional(layout) : std::nullopt;
}

}  // namespace unspool::hotspot
