#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "sampler/bpf/python_records.h"
#include "unwind/runtimes/python/code_book.h"

struct python_bpf;
struct sampler_bpf;

namespace unspool {

// Has the sampling program go on to the Python one in the processes that it is told of. One thread
// uses it.
class BpfPythonReader {
 public:
  explicit BpfPythonReader(sampler_bpf& sampler);

  // The first call loads the program. If that fails, only the first says so.
  absl::Status Add(pid_t pid, const python_process& python);
  void Remove(pid_t pid);

 private:
  absl::Status Load();

  sampler_bpf& sampler_;
  std::unique_ptr<python_bpf, void (*)(python_bpf*)> program_;
  bool has_tried_loading_ = false;
};

void AddToCodeBook(const bpf_python_code_record& record, PythonCodeBook& book);

}  // namespace unspool
