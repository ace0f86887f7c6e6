#include "unwind/runtimes/hotspot/x86_64_callers.h"

#include "unwind/unwind_table.h"

namespace unspool::hotspot {
namespace {

// Far more than the locals or the operands of a method can take.
constexpr uint64_t kLargestJavaFrame = 2 << 20;

}  // namespace

MaybeCaller Callers::FromReturnSlot(VirtualAddress slot) const {
  return FromValues(cursor_.stack().Read(slot), (slot + kWordSize).value());
}

MaybeCaller Callers::FromRecord(VirtualAddress record) const {
  MaybeCaller caller = FromReturnSlot(record + kWordSize);
  if (caller) caller->fp = cursor_.stack().Read(record);
  return caller;
}

MaybeCaller Callers::FromFramePointer() const {
  return FromRecord(VirtualAddress(cursor_.Get(Register::kRbp).value_or(0)));
}

MaybeCaller Callers::FromValues(std::optional<uint64_t> pc, std::optional<uint64_t> sp) const {
  if (!pc || !sp || VirtualAddress(*sp) - cursor_.sp() > kLargestJavaFrame) return std::nullopt;
  return Caller{VirtualAddress(*pc), VirtualAddress(*sp), cursor_.Get(Register::kRbp)};
}

VirtualAddress Callers::OriginalPc(const Blob& blob, VirtualAddress pc, VirtualAddress sp) const {
  if (pc != blob.deopt_handlers[0] && pc != blob.deopt_handlers[1]) return pc;
  const VirtualAddress original(cursor_.stack().Read(sp + blob.original_pc_offset).value_or(0));
  return blob.code.Contains(original) ? original : pc;
}

bool Callers::IsInterpretedFrame(std::optional<uint64_t> fp, VirtualAddress sp) const {
  const VirtualAddress record(fp.value_or(0));
  if (record - sp > kLargestJavaFrame || record.value() % kWordSize != 0) return false;
  const std::optional<uint64_t> sender_sp = cursor_.stack().Read(record - kSenderSpSlot);
  const std::optional<uint64_t> return_address = cursor_.stack().Read(record + kWordSize);
  if (!sender_sp || !return_address) return true;  // The next step finds the end of the copy.
  return VirtualAddress(*sender_sp) - record <= kLargestJavaFrame &&
         cache_.Contains(VirtualAddress(*return_address));
}

bool Callers::ReturnsToNativeCode(VirtualAddress pc, bool from_indirect_call) const {
  const CodeRegion* region = space_.Find(pc - 1);
  if (region == nullptr || region->table == nullptr) return false;
  const ElfAddress address = region->ToElf(pc);
  return from_indirect_call
             ? region->table->ReturnsFromIndirectCall(address)
             : region->table->RuleAt(address, true).kind != FrameRule::Kind::kNotAFrame;
}

MaybeCaller Callers::IfPlausible(const MaybeCaller& caller, Callee callee) const {
  const auto is_plausible = [&] {
    if (!cache_.Contains(caller->pc)) {
      return callee == Callee::kStub && ReturnsToNativeCode(caller->pc, false);
    }
    if (caller->pc == cache_.CallStubReturn(vm_)) {
      return VirtualAddress(caller->fp.value_or(0)) - caller->sp <= kLargestJavaFrame;
    }
    Blob* blob = cache_.Find(vm_, caller->pc);
    if (blob == nullptr) return false;
    if (blob->kind == Blob::Kind::kInterpreter) {
      return callee == Callee::kStub || IsInterpretedFrame(caller->fp, caller->sp);
    }
    if (blob->kind == Blob::Kind::kNativeMethod) return true;
    const Blob::Site& site = blob->SiteAt(vm_, OriginalPc(*blob, caller->pc, caller->sp), true);
    if (blob->kind != Blob::Kind::kJavaMethod) {
      return site.follows_call || caller->pc == cache_.ReturnBarrier(vm_);
    }
    if (site.has_own_scope) return (caller->sp + site.pushed_bytes).value() % kStackAlignment == 0;
    return callee == Callee::kStub && site.follows_call;
  };
  return caller && is_plausible() ? caller : std::nullopt;
}

MaybeCaller Callers::IfConfirmed(const MaybeCaller& caller, Callee callee) const {
  if (!IfPlausible(caller, callee)) return std::nullopt;
  if (!cache_.Contains(caller->pc)) {
    return ReturnsToNativeCode(caller->pc, true) ? caller : std::nullopt;
  }
  Blob* blob = cache_.Find(vm_, caller->pc);
  if (blob != nullptr && blob->kind == Blob::Kind::kInterpreter) {
    return IsInterpretedFrame(caller->fp, caller->sp) ? caller : std::nullopt;
  }
  if (blob == nullptr || !blob->is_method() || blob->frame_size == 0) return caller;
  const Blob::Site& site = blob->SiteAt(vm_, OriginalPc(*blob, caller->pc, caller->sp), true);
  const MaybeCaller next =
      FromRecord(caller->sp + site.pushed_bytes + blob->frame_size - kFrameRecordSize);
  return IfPlausible(next, Callee::kJavaMethod) ? caller : std::nullopt;
}

}  // namespace unspool::hotspot
