// The input is registers, a stack, and damage to a small, sound JVM.

#include "tests/support/hotspot_image.h"
#include "unwind/runtimes/hotspot/x86_64_step.h"

namespace unspool::hotspot {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint64_t kStack = 0x2000;
  ByteReader input({data, size});
  Image image;
  image.PutMethod(256, "a/B", "outer");
  image.PutMethod(512, "a/B", "inner");
  image.PutCompiled(256, 512, 1);
  constexpr std::array kBlobs = {"nmethod", "native nmethod", "Interpreter", "I2C/C2I adapters",
                                 "stub"};
  image.PutText(192, std::string(kBlobs[input.Read<uint8_t>() % kBlobs.size()]) + '\0');

  Snapshot snapshot;
  for (const Register name : {Register::kRbp, Register::kRbx, Register::kR13, Register::kRax}) {
    snapshot.registers[name] = input.Read<uint16_t>();
  }
  snapshot.registers[Register::kRip] = 4352 + input.Read<uint8_t>();
  snapshot.registers[Register::kRsp] = kStack + input.Read<uint8_t>();
  std::vector<uint64_t> stack(input.Read<uint8_t>() % 64);
  for (uint64_t& word : stack) word = input.Read<uint16_t>();
  const StackPiece piece{
      VirtualAddress(kStack),
      {reinterpret_cast<const uint8_t*>(stack.data()), stack.size() * kWordSize}};
  snapshot.stack = {&piece, 1};
  while (!input.at_end()) {
    const size_t address = input.Read<uint16_t>() % 4608;
    image.bytes[address] = input.Read<uint8_t>();
  }

  const Vm vm = image.At(Clock::now());
  std::optional<CodeCache> cache = CodeCache::Read(vm);
  if (!cache) return 0;
  GeneratedCode code{*std::move(cache), FrameNames(image)};
  Cursor cursor(snapshot);
  std::vector<UnwoundFrame> frames;
  for (int steps = 0; steps < 16; ++steps) {
    const auto outcome = StepOverJavaFrame(vm, code, {}, cursor, frames);
    if (outcome.kind != FrameStepper::Outcome::Kind::kStepped) break;
  }
  return 0;
}

}  // namespace unspool::hotspot
