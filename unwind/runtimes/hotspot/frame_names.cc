#include "unwind/runtimes/hotspot/frame_names.h"

#include <array>

namespace unspool::hotspot {

bool FrameNames::IsMethodNamed(const Vm& vm, VirtualAddress address, std::string_view name) {
  const JavaMethod* method = methods_.Find(vm, address);
  return method != nullptr && method->name() == name;
}

RuntimeFrameId FrameNames::Unknown() { return OfStub("[unknown Java]"); }

RuntimeFrameId FrameNames::OfStub(std::string_view name) {
  return log_.AddFrame({.name = name, .kind = FrameKind::kJit});
}

RuntimeFrameId FrameNames::OfInterpreted(const Vm& vm, VirtualAddress address,
                                         std::optional<uint64_t> saved_bytecode,
                                         std::optional<uint64_t> live_bytecode) {
  JavaMethod* method = methods_.Find(vm, address);
  if (method == nullptr) return Unknown();
  const VirtualRange code = method->bytecodes();
  int32_t index = kEntryIndex;
  if (saved_bytecode && code.size() > 0) {
    const VirtualAddress saved(*saved_bytecode);
    const VirtualAddress live(live_bytecode.value_or(0));
    if (!code.Contains(saved)) return Unknown();
    index = static_cast<int32_t>((code.Contains(live) ? live : saved) - code.start);
  } else if (saved_bytecode.value_or(0) != 0 && saved_bytecode != code.start.value()) {
    return Unknown();
  }
  return method->FrameAt(index, FrameKind::kInterpreted, log_);
}

RuntimeFrameId FrameNames::OfCompiled(const Vm& vm, const Blob& blob) {
  JavaMethod* method = methods_.Find(vm, blob.method);
  return method != nullptr ? method->FrameAt(kEntryIndex, FrameKind::kJit, log_) : Unknown();
}

// A scope opens with its caller's offset, its method's place in the blob's table, counted from 1,
// and its bytecode index. A caller is written before its callees.
Blob::Frames FrameNames::ReadScopes(const Vm& vm, const Blob& blob, uint32_t offset) {
  constexpr size_t kDeepestInlining = 512;
  const bool avoids_zero = vm.layout.integers_avoid_zero;
  Blob::Frames frames;
  while (frames.size() < kDeepestInlining) {
    std::array<uint8_t, 15> bytes;
    ByteReader reader({bytes.data(), vm.memory.ReadSome(blob.scopes + offset, bytes)});
    const uint32_t caller = ReadCompressed(reader, avoids_zero);
    const uint64_t place = ReadCompressed(reader, avoids_zero);
    const auto index = static_cast<int32_t>(ReadCompressed(reader, avoids_zero) + kEntryIndex);
    if (!reader.ok() || place == 0 || caller >= offset) return {};
    const VirtualAddress address = vm.Pointer(blob.metadata + (place - 1) * kWordSize);
    JavaMethod* method = methods_.Find(vm, address);
    if (method == nullptr || index > static_cast<int64_t>(method->bytecodes().size())) return {};
    frames.push_back(
        method->FrameAt(index, caller != 0 ? FrameKind::kInlined : FrameKind::kJit, log_));
    if (caller == 0) return address == blob.method ? frames : Blob::Frames();
    offset = caller;
  }
  return {};
}

const Blob::Frames& FrameNames::OfSite(const Vm& vm, const Blob& blob, Blob::Site& site) {
  if (site.frames.empty() && site.scope_offset != 0)
    site.frames = ReadScopes(vm, blob, site.scope_offset);
  if (!site.frames.empty()) return site.frames;
  uncertain_ = {OfCompiled(vm, blob)};
  if (site.scope_offset != 0 && uncertain_[0] != Unknown())
    uncertain_.insert(uncertain_.begin(), Unknown());
  return uncertain_;
}

}  // namespace unspool::hotspot
