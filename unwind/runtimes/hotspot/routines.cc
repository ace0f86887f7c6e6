#include "unwind/runtimes/hotspot/routines.h"

#include <utility>

#include "unwind/runtimes/hotspot/x86_64_code.h"

namespace unspool::hotspot {
namespace {

// The tables do not describe it, and no version has changed these members.
struct StubCodeDesc {
  uint64_t next;
  uint64_t group;
  uint64_t name;
  uint64_t begin;
  uint64_t end;
};

}  // namespace

void Routines::ReadCodelets(const Vm& vm) {
  const Layout& layout = vm.layout;
  const std::vector<uint8_t> queue =
      vm.Copy(vm.Static(layout.statics.interpreter), layout.stub_queue.size);
  const VirtualAddress start(layout.stub_queue.buffer.In(queue));
  const std::vector<uint8_t> buffer = vm.Copy(start, layout.stub_queue.end.In(queue));
  for (uint64_t offset = 0; offset < buffer.size();) {
    const ByteSpan header = Slice(buffer, offset, layout.codelet.header_size);
    const ByteSpan bytes = Slice(buffer, offset, layout.codelet.size.In(header));
    if (bytes.size() < layout.codelet.header_size) break;
    Routine codelet{{start + offset, start + offset + bytes.size()},
                    vm.Text(layout.codelet.description.In(header))};
    codelet.is_method_entry = codelet.name.starts_with("method entry point");
    if (const auto push =
            codelet.is_method_entry ? FindInterpreterRecordPush(bytes) : std::nullopt) {
      codelet.record_push = codelet.range.start + *push;
    }
    offset += bytes.size();
    codelets_by_end_[start + offset] = std::move(codelet);
  }
}

const Routine* Routines::FindCodelet(const Vm& vm, VirtualAddress address) {
  // No part of the interpreter runs before all of it is there.
  if (codelets_by_end_.empty()) ReadCodelets(vm);
  const auto found = codelets_by_end_.upper_bound(address);
  return found != codelets_by_end_.end() && found->second.range.Contains(address) ? &found->second
                                                                                  : nullptr;
}

void Routines::ReadNewStubs(const Vm& vm) {
  constexpr int kMostStubs = 4096;
  if (!vm.layout.statics.stub_list || vm.sample_time < stubs_read_) return;
  stubs_read_ = Clock::now();
  VirtualAddress link = vm.Static(vm.layout.statics.stub_list->start);
  // The newest is read again next time, as it may still be in the making.
  const VirtualAddress last = std::exchange(newest_stub_, link);
  for (int i = 0; i < kMostStubs; ++i) {
    const std::optional<StubCodeDesc> stub = vm.memory.Read<StubCodeDesc>(link);
    if (!stub) break;
    const VirtualRange range{VirtualAddress(stub->begin), VirtualAddress(stub->end)};
    if (range.start < range.end) stubs_by_end_.try_emplace(range.end, Stub{{range}, stub->name});
    if (link == last) break;
    link = VirtualAddress(stub->next);
  }
}

const Routine* Routines::FindStub(const Vm& vm, VirtualAddress address) {
  const auto find = [&]() -> Stub* {
    const auto found = stubs_by_end_.upper_bound(address);
    return found != stubs_by_end_.end() && found->second.routine.range.Contains(address)
               ? &found->second
               : nullptr;
  };
  if (find() == nullptr) ReadNewStubs(vm);
  Stub* stub = find();
  if (stub == nullptr) return nullptr;
  Routine& routine = stub->routine;
  if (stub->unread_name != 0) {
    routine.name = vm.Text(std::exchange(stub->unread_name, 0));
    routine.record_push = FindRecordPush(vm, routine.range.start);
    routine.saves_rbp_first = vm.memory.Read<uint8_t>(routine.range.start) == kPushRbp;
  }
  return routine.name.empty() ? nullptr : &routine;
}

}  // namespace unspool::hotspot
