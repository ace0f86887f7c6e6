#pragma once

#include <map>
#include <string>

#include "unwind/runtimes/hotspot/vm.h"

namespace unspool::hotspot {

// A named part of a blob that holds many: a codelet of the interpreter, or a stub routine.
struct Routine {
  bool thaws_frames() const { return name.starts_with("Cont thaw") || name.starts_with("cont_"); }

  VirtualRange range;
  std::string name;
  bool is_method_entry = false;
  // The instruction that begins its frame record.
  std::optional<VirtualAddress> record_push;
  bool saves_rbp_first = false;  // Whether or not it then makes a record.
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
