#include "unwind/runtimes/hotspot/x86_64_step.h"

#include <initializer_list>

#include "unwind/runtimes/hotspot/x86_64_callers.h"
#include "unwind/runtimes/hotspot/x86_64_code.h"

namespace unspool::hotspot {
namespace {

// Each Leave function appends the frame at the cursor, and finds its caller.
class JavaStep {
 public:
  JavaStep(const Vm& vm, GeneratedCode& code, const AddressSpace& space, Cursor& cursor,
           std::vector<UnwoundFrame>& frames)
      : vm_(vm),
        code_(code),
        names_(code.names),
        cursor_(cursor),
        frames_(frames),
        callers_(vm, code.cache, space, cursor),
        pc_(cursor.pc()),
        sp_(cursor.sp()),
        is_interrupted_(!cursor.pc_is_return_address()) {}

  FrameStepper::Outcome Take() {
    using Kind = FrameStepper::Outcome::Kind;
    const MaybeCaller caller = Leave();
    if (!caller) return {.kind = Kind::kEnded, .end = failure_};
    for (const Register name : kCalleeSaved) {
      if ((kept_registers_ & RegisterBit(name)) == 0) cursor_.SetKnown(name, false);
    }
    cursor_.Set(Register::kRbp, caller->fp);
    cursor_.ReturnTo(caller->pc, caller->sp);
    return {.kind = Kind::kStepped, .guessed = guessed_};
  }

 private:
  using enum Callers::Callee;
  using enum Handover::Stage;
  using enum Register;

  MaybeCaller Leave() {
    if (pc_ == code_.cache.CallStubReturn(vm_) && !is_interrupted_) return LeaveCallStub();
    Blob* blob = code_.cache.Find(vm_, pc_);
    if (blob == nullptr) {
      Add(names_.Unknown());
      return std::nullopt;
    }
    if (blob->is_method()) return LeaveCompiled(*blob);
    if (blob->kind == Blob::Kind::kInterpreter) return LeaveInterpreter(*blob);
    if (!is_interrupted_ && pc_ == code_.cache.ReturnBarrier(vm_)) {
      Add(names_.OfStub("[frames on the heap]"));
      return FindCarrier();
    }
    const Routine* routine = code_.routines.FindStub(vm_, cursor_.lookup_address());
    Add(names_.OfStub(routine != nullptr ? routine->name : blob->name));
    if (routine != nullptr && routine->thaws_frames()) return FindCarrier();
    kept_registers_ = RegisterBit(kR13);  // The interpreter's, and checked wherever it is used.
    return blob->kind == Blob::Kind::kAdapters ? LeaveAdapter(*blob) : LeaveStub(*blob, routine);
  }

  // The JVM's way into Java, which saves the registers that C++ expects back.
  MaybeCaller LeaveCallStub() {
    Add(names_.OfStub("call_stub"));
    VirtualAddress slot = fp() - 7 * kWordSize;
    for (const Register name : {kRbx, kR12, kR13, kR14, kR15}) {
      cursor_.Set(name, Word(slot));
      kept_registers_ |= RegisterBit(name);
      slot = slot - kWordSize;
    }
    return ByRecord(fp(), kStub);
  }

  // A virtual thread that resumes gets its frames back a few at a time, into room that is full of
  // dead ones. Above that is the frame in which its carrier thread entered it.
  MaybeCaller FindCarrier() {
    constexpr int kMostWords = 8192;
    for (int words = 0; words < kMostWords; ++words) {
      const MaybeCaller caller = callers_.FromRecord(sp_ + words * kWordSize);
      if (!caller) break;
      const Blob* blob = code_.cache.Find(vm_, caller->pc);
      if (blob == nullptr || !callers_.IfConfirmed(caller, kJavaMethod)) continue;
      const VirtualAddress slot = VirtualAddress(caller->fp.value_or(0)) - kMethodSlot;
      const VirtualAddress method =
          blob->is_method() ? blob->method : VirtualAddress(Word(slot).value_or(0));
      if (names_.IsMethodNamed(vm_, method, "jdk.internal.vm.Continuation.run")) return caller;
    }
    return WithUnknownCaller();
  }

  MaybeCaller LeaveCompiled(Blob& blob) {
    const VirtualAddress pc = is_interrupted_ ? pc_ : callers_.OriginalPc(blob, pc_, sp_);
    Blob::Site& site = blob.SiteAt(vm_, pc, !is_interrupted_);
    if (is_interrupted_) {
      ++code_.compiled_samples;
      if (const MaybeCaller caller = OfPartialFrame(blob, site.next_bytes, kJavaMethod)) {
        Add(pc_ >= blob.stubs ? names_.OfStub("nmethod stubs") : names_.OfCompiled(vm_, blob));
        return caller;
      }
    }
    for (const RuntimeFrameId frame : names_.OfSite(vm_, blob, site)) Add(frame);
    if (blob.frame_size == 0) return LeaveAdapter(blob);  // It links a method handle's call.

    const VirtualAddress record = sp_ + site.pushed_bytes + blob.frame_size - kFrameRecordSize;
    const MaybeCaller caller =
        record.value() % kStackAlignment == 0 ? ByRecord(record, kJavaMethod) : std::nullopt;
    if (caller) return caller;
    // A JNI wrapper's slow paths move the stack pointer, but it keeps rbp.
    if (blob.kind == Blob::Kind::kNativeMethod &&
        fp() - sp_ < blob.frame_size + kMostWrapperSpill) {
      if (auto framed = callers_.IfConfirmed(callers_.FromFramePointer(), kJavaMethod))
        return framed;
    }
    return WithUnknownCaller();
  }

  // The caller of a frame of fixed size that is being built or taken down. A whole frame leaves
  // the stack aligned, and a return address alone does not.
  MaybeCaller OfPartialFrame(const Blob& blob, std::array<uint8_t, 8> next,
                             Callers::Callee callee) {
    const bool is_in_prologue = pc_ < blob.frame_complete;
    if (sp_.value() % kStackAlignment != 0) {
      const MaybeCaller caller = callers_.FromReturnSlot(sp_);
      return blob.is_method() ? callers_.IfPlausible(caller, callee)
                              : callers_.IfConfirmed(caller, callee);
    }
    if (HasOnlyRecord(next, is_in_prologue)) {
      return callers_.IfPlausible(callers_.FromRecord(sp_), callee);
    }
    if (!is_in_prologue || blob.frame_size == 0) return std::nullopt;
    const VirtualAddress record = sp_ + blob.frame_size - kFrameRecordSize;
    return callers_.IfPlausible(IsAboutToStoreRbp(next)
                                    ? callers_.FromReturnSlot(record + kWordSize)
                                    : callers_.FromRecord(record),
                                callee);
  }

  MaybeCaller LeaveInterpreter(Blob& blob) {
    const Routine* codelet = code_.routines.FindCodelet(vm_, pc_);
    if (codelet != nullptr && codelet->is_method_entry &&
        (!codelet->record_push || pc_ <= *codelet->record_push + 1)) {
      return LeaveMethodEntry(blob, *codelet);
    }
    const bool is_entering = codelet != nullptr && codelet->is_method_entry && is_interrupted_ &&
                             pc_ - *codelet->record_push < kLongestFrameSetUp &&
                             fp() - sp_ < kBytecodeSlot;
    if (is_entering) {
      // Until they are pushed, the method and the caller's stack pointer are in registers.
      const auto pushed_or = [&](int slot, Register name) {
        return fp() - slot >= sp_ ? Word(fp() - slot) : cursor_.Get(name);
      };
      AddInterpreted(pushed_or(kMethodSlot, kRbx));
      return OfInterpretedFrame(pushed_or(kSenderSpSlot, kR13));
    }
    const bool has_frame = callers_.IsInterpretedFrame(cursor_.Get(kRbp), sp_ + kBytecodeSlot);
    if (is_interrupted_ && (!has_frame || Word(fp() - kLastSpSlot) != 0u)) {
      // After `leave`, rbp is some caller's. Bytecodes and native methods return by different
      // registers.
      if (const MaybeCaller caller =
              FirstConfirmed({callers_.FromValues(Word(sp_), cursor_.Get(kRbx)),
                              callers_.FromValues(cursor_.Get(kR13), cursor_.Get(kRbx)),
                              callers_.FromValues(Word(sp_), cursor_.Get(kR11)),
                              callers_.FromValues(cursor_.Get(kRdi), cursor_.Get(kR11))})) {
        Add(names_.OfStub(kInterpreterName));
        return caller;
      }
    }
    if (!has_frame) {
      Add(names_.Unknown());
      return std::nullopt;
    }
    const std::optional<uint64_t> bytecode = Word(fp() - kBytecodeSlot);
    const std::optional<uint64_t> method = Word(fp() - kMethodSlot);
    if (!bytecode || !method) {
      failure_ = StackEnd::kCopyExhausted;
      return std::nullopt;
    }
    Add(names_.OfInterpreted(vm_, VirtualAddress(*method), bytecode, cursor_.Get(kR13)));
    return OfInterpretedFrame(Word(fp() - kSenderSpSlot));
  }

  // There is no frame yet. The return address waits in rax while the locals are cleared, and an
  // intrinsic's entry never makes one, but may align the stack.
  MaybeCaller LeaveMethodEntry(Blob& blob, const Routine& codelet) {
    const std::optional<uint64_t> sender_sp = cursor_.Get(kR13);
    if (codelet.record_push) {
      AddInterpreted(cursor_.Get(kRbx));
      std::optional<uint64_t> return_address = Word(sp_);
      if (pc_ > *codelet.record_push) {
        return_address = Word(sp_ + kWordSize);
      } else if (pc_ < *codelet.record_push && HandoverIn(blob).stage == kInTransit) {
        return_address = Live(kRax);
      }
      return FirstConfirmed({callers_.FromValues(return_address, sender_sp)});
    }
    Add(names_.OfStub(kInterpreterName));
    return FirstConfirmed({callers_.FromValues(Word(sp_), sender_sp),
                           callers_.FromValues(Live(kRax), sender_sp),
                           callers_.FromValues(Live(kRdi), sender_sp),
                           callers_.FromValues(Word(sp_ + kWordSize), sender_sp),
                           callers_.FromReturnSlot(sp_), callers_.FromReturnSlot(sp_ + kWordSize)});
  }

  // An adapter may have put the callee's arguments between the two frames.
  MaybeCaller OfInterpretedFrame(std::optional<uint64_t> sender_sp) {
    MaybeCaller caller = callers_.FromFramePointer();
    if (!caller || !sender_sp) {
      failure_ = StackEnd::kCopyExhausted;
      return std::nullopt;
    }
    caller->sp = VirtualAddress(*sender_sp);
    return caller->sp > sp_ && callers_.IfPlausible(caller, kJavaMethod) ? caller
                                                                         : WithUnknownCaller();
  }

  // These rearrange arguments and jump on. Meanwhile r13 keeps the stack pointer, from before or
  // after the return address was popped.
  MaybeCaller LeaveAdapter(Blob& blob) {
    const std::optional<uint64_t> kept_sp = cursor_.Get(kR13);
    const MaybeCaller by_kept_slot = callers_.FromReturnSlot(VirtualAddress(kept_sp.value_or(0)));
    const Handover handover = HandoverIn(blob);
    const MaybeCaller untouched = callers_.FromReturnSlot(sp_ + handover.pushed_bytes);
    const MaybeCaller in_transit = callers_.FromValues(Live(kRax), kept_sp);
    const MaybeCaller pushed_back = callers_.FromValues(Word(sp_), kept_sp);
    switch (handover.stage) {
      case kUntouched:
        return FirstConfirmed({untouched});
      case kRealigned:
        return FirstConfirmed({by_kept_slot});
      case kPopped:
        return FirstConfirmed({callers_.FromValues(Live(kRax), sp_.value())});
      case kInTransit:
        return FirstConfirmed({in_transit});
      case kPushedBack:
        return FirstConfirmed({pushed_back});
      case kUnknown:
        if (!is_interrupted_) break;
        return FirstConfirmed({untouched, pushed_back, by_kept_slot, in_transit});
      case kOutOfSight:
        break;
    }
    return std::nullopt;
  }

  Handover HandoverIn(Blob& blob) const { return blob.SiteAt(vm_, pc_, !is_interrupted_).handover; }

  MaybeCaller LeaveStub(Blob& blob, const Routine* routine) {
    const std::array<uint8_t, 8> next = blob.SiteAt(vm_, pc_, !is_interrupted_).next_bytes;
    if (blob.frame_size >= kFrameRecordSize) {
      MaybeCaller caller = is_interrupted_ ? OfPartialFrame(blob, next, kStub) : std::nullopt;
      const MaybeCaller by_size = callers_.FromRecord(sp_ + blob.frame_size - kFrameRecordSize);
      if (!caller) caller = callers_.IfConfirmed(by_size, kStub);
      if (caller) return caller;
    }
    // Where rbp is not the stub's own it may be an outer frame's, and would leave frames out.
    const std::optional<VirtualAddress> push =
        routine != nullptr ? routine->record_push : blob.record_push;
    const bool has_record = push && pc_ > *push + 1 && !(is_interrupted_ && IsAboutToReturn(next));
    MaybeCaller caller = has_record ? callers_.IfPlausible(ByStubRecord(), kStub) : std::nullopt;
    if (!caller) caller = SearchAboveStub(routine != nullptr && routine->saves_rbp_first);
    if (!caller && has_record && is_interrupted_) caller = BySavedRbp();
    return caller ? caller : WithUnknownCaller();
  }

  // A stub that has a use for rbp, as SHA-256 does, first pushes it just below its frame record.
  MaybeCaller BySavedRbp() {
    constexpr int kMostFrameWords = 128;
    if (fp() - sp_ < kMostFrameWords * kWordSize) return std::nullopt;
    for (int words = 0; words < kMostFrameWords; ++words) {
      const VirtualAddress slot = sp_ + words * kWordSize;
      const VirtualAddress record(Word(slot).value_or(0));
      if (record <= slot || record - slot > kMostPushesAtCall * kWordSize) continue;
      if (auto caller = callers_.IfConfirmed(callers_.FromRecord(record), kStub)) {
        guessed_ = true;
        return caller;
      }
    }
    return std::nullopt;
  }

  // The nearest return address, and with it the frame record that rbp may point to.
  MaybeCaller SearchAboveStub(bool saves_rbp_first) {
    constexpr int kMostStubWords = 512;
    for (int words = 0; words < kMostStubWords; ++words) {
      const VirtualAddress slot = sp_ + words * kWordSize;
      const bool ends_record = words > 0 && slot == fp() + kWordSize;
      MaybeCaller caller = ends_record ? ByStubRecord() : callers_.FromReturnSlot(slot);
      if (caller && saves_rbp_first && words > 0) caller->fp = Word(slot - kWordSize);
      if (!caller) break;
      guessed_ = words > 0 && !ends_record;
      if (guessed_ && words > (is_interrupted_ ? kMostStubPushes : kMostPushesAtCall)) continue;
      if (guessed_ ? callers_.IfConfirmed(caller, kStub) : callers_.IfPlausible(caller, kStub)) {
        return caller;
      }
      // Beyond a return address that we could not follow lie other frames.
      if (ends_record || (words == 0 && code_.cache.Contains(caller->pc))) break;
    }
    return std::nullopt;
  }

  // A method's entry barrier keeps a word of ones between the two halves of its record.
  MaybeCaller ByStubRecord() const {
    if (Word(fp() + kWordSize) != ~uint64_t{0}) return callers_.FromFramePointer();
    MaybeCaller caller = callers_.FromReturnSlot(fp() + kFrameRecordSize);
    if (caller) caller->fp = Word(fp());
    return caller;
  }

  MaybeCaller ByRecord(VirtualAddress record, Callers::Callee callee) {
    const MaybeCaller caller = callers_.FromRecord(record);
    if (!caller && record >= sp_) failure_ = StackEnd::kCopyExhausted;
    return callers_.IfPlausible(caller, callee);
  }

  MaybeCaller FirstConfirmed(std::initializer_list<MaybeCaller> candidates) const {
    for (const MaybeCaller& candidate : candidates) {
      if (callers_.IfConfirmed(candidate, kJavaMethod)) return candidate;
    }
    return std::nullopt;
  }

  MaybeCaller WithUnknownCaller() {
    if (failure_ != StackEnd::kCopyExhausted) Add(names_.Unknown());
    return std::nullopt;
  }

  void Add(RuntimeFrameId frame) {
    frames_.push_back({.address = cursor_.lookup_address(), .sp = sp_, .runtime_frame = frame});
  }
  void AddInterpreted(std::optional<uint64_t> method) {
    Add(names_.OfInterpreted(vm_, VirtualAddress(method.value_or(0)), std::nullopt, std::nullopt));
  }

  VirtualAddress fp() const { return VirtualAddress(cursor_.Get(kRbp).value_or(0)); }
  std::optional<uint64_t> Word(VirtualAddress slot) const { return cursor_.stack().Read(slot); }
  // A register that calls do not keep.
  std::optional<uint64_t> Live(Register name) const {
    return is_interrupted_ ? cursor_.Get(name) : std::nullopt;
  }

  static constexpr std::string_view kInterpreterName = "Interpreter";
  static constexpr uint64_t kLongestFrameSetUp = 768;  // Bytes, with a collector's load barrier.
  static constexpr uint64_t kMostWrapperSpill = 256;
  static constexpr int kMostPushesAtCall = 8;
  static constexpr int kMostStubPushes = 32;

  const Vm& vm_;
  GeneratedCode& code_;
  FrameNames& names_;
  Cursor& cursor_;
  std::vector<UnwoundFrame>& frames_;
  const Callers callers_;
  const VirtualAddress pc_;
  const VirtualAddress sp_;
  const bool is_interrupted_;
  StackEnd failure_ = StackEnd::kRuntimeFrame;
  bool guessed_ = false;
  uint32_t kept_registers_ = 0;  // For the caller, besides rbp. Java methods keep none.
};

}  // namespace

FrameStepper::Outcome StepOverJavaFrame(const Vm& vm, GeneratedCode& code,
                                        const AddressSpace& space, Cursor& cursor,
                                        std::vector<UnwoundFrame>& frames) {
  return JavaStep(vm, code, space, cursor, frames).Take();
}

}  // namespace unspool::hotspot
