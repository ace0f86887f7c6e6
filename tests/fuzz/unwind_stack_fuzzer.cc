// Unwinds rubbish registers and stacks through the real C library, and through generated code.

#include <dlfcn.h>
#include <elf.h>

#include "unwind/unwind_table.h"
#include "unwind/unwinder.h"

namespace unspool {
namespace {

constexpr VirtualRange kGeneratedCode{VirtualAddress(0x5000'0000), VirtualAddress(0x5001'0000)};
constexpr VirtualAddress kStackStart(0x7000'0000);

struct Library {
  static std::shared_ptr<const ElfFile> OpenLibc() {
    Dl_info libc;
    dladdr(stdout, &libc);
    return ElfFile::Open(libc.dli_fname).value();
  }

  Library() {
    for (const ElfSegment& segment : table.elf().segments()) {
      if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0) code = segment.range;
    }
    space.Map({{VirtualAddress(code.start.value()), VirtualAddress(code.end.value())},
               code.start,
               &table});
    space.Map({kGeneratedCode});
  }

  UnwindTable table{OpenLibc()};
  ElfRange code;
  AddressSpace space;
};

// Random words point nowhere, so each four bytes choose a kind of word and a place.
uint64_t ReadWord(ByteReader& input, const Library& library) {
  const auto choice = input.Read<uint32_t>();
  const uint64_t place = choice >> 2;
  const uint64_t words[] = {library.code.start.value() + place % library.code.size(),
                            kStackStart.value() + place % 128 * kWordSize,
                            kGeneratedCode.start.value() + place % kGeneratedCode.size(),
                            static_cast<uint64_t>(static_cast<int32_t>(choice) >> 2)};
  return words[choice % 4];
}

void Fuzz(ByteReader input) {
  static Library library;
  Snapshot snapshot;
  for (unsigned number = 0; number < kRegisterCount; ++number) {
    snapshot.registers[static_cast<Register>(number)] = ReadWord(input, library);
  }
  std::array<VirtualAddress, 4> chain;
  for (VirtualAddress& address : chain) address = VirtualAddress(ReadWord(input, library));
  std::vector<uint64_t> words;
  while (!input.at_end()) words.push_back(ReadWord(input, library));
  const StackPiece piece{kStackStart, {reinterpret_cast<uint8_t*>(words.data()), words.size() * 8}};
  snapshot.stack = {&piece, 1};
  snapshot.frame_pointer_chain = chain;

  std::vector<UnwoundFrame> frames;
  const UnwindResult result = Unwinder().Unwind(snapshot, library.space, frames);
  // A cycle must be seen long before the frame limit.
  if (frames.empty() || result.end == StackEnd::kTooDeep) __builtin_trap();
}

}  // namespace
}  // namespace unspool

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  unspool::Fuzz(unspool::ByteReader({data, size}));
  return 0;
}
