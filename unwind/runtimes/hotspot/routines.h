#pragma once

#include <map>
#include <string>

#include "unwind/runtimes/hotspot/vm.h"

namespace unspool::hotspot {

// A named part of a blob that holds many: a codelet of the interpreter, or a stub routine.
struct Routine {
  VirtualRange range;
  std::string name;
  bool is_method_entry = false;
  // The instruction that begins its frame record. A routine without one leaves rbp alone.
  std::optional<VirtualAddress> record_push;
};

// None of them is ever freed.
class Routines {
 public:
  // Each gives null if the JVM does not say.
  const Routine* FindCodelet(const Vm& vm, VirtualAddress address);
  const Routine* FindStub(const Vm& vm, VirtualAddress address);

 private:
  struct Stub {
    Routine routine;
    uint64_t unread_name;  // Its address, until the stub is first asked for.
  };

  void ReadCodelets(const Vm& vm);
  void ReadNewStubs(const Vm& vm);

  std::map<VirtualAddress, Routine> codelets_by_end_;
  std::map<VirtualAddress, Stub> stubs_by_end_;
  VirtualAddress newest_stub_;
  Time stubs_read_;
};

}  // namespace unspool::hotspot
