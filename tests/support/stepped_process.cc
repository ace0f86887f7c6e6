#include "tests/support/stepped_process.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/memory_reader.h"

namespace unspool {

SteppedProcess::SteppedProcess(const std::vector<std::string>& command) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  pid_ = fork();
  if (pid_ == 0) {
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execvp(arguments[0], arguments.data());
    _exit(127);
  }
  if (pid_ < 0 || !Wait()) throw std::runtime_error("cannot trace " + command[0]);
  ptrace(PTRACE_SETOPTIONS, pid_, 0, PTRACE_O_EXITKILL);
}

SteppedProcess::~SteppedProcess() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool SteppedProcess::Wait() {
  int status = 0;
  if (waitpid(pid_, &status, 0) != pid_ || !WIFSTOPPED(status)) {
    pid_ = 0;
    return false;
  }
  const int number = WSTOPSIG(status);
  pending_signal_ = number == SIGTRAP || number == SIGSTOP ? 0 : number;
  user_regs_struct r{};
  ptrace(PTRACE_GETREGS, pid_, 0, &r);
  made_system_call_ = static_cast<int64_t>(r.orig_rax) >= 0;
  unsigned column = 0;
  for (const uint64_t value : {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                               r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}) {
    registers_[static_cast<Register>(column++)] = value;
  }
  return true;
}

bool SteppedProcess::Step() {
  return pid_ > 0 && ptrace(PTRACE_SINGLESTEP, pid_, 0, pending_signal_) == 0 && Wait();
}

bool SteppedProcess::RunFor(int microseconds) {
  if (pid_ <= 0 || ptrace(PTRACE_CONT, pid_, 0, pending_signal_) != 0) return false;
  usleep(microseconds);
  kill(pid_, SIGSTOP);
  return Wait();
}

bool SteppedProcess::RunToBreakpoint() {
  do {
    if (pid_ <= 0 || ptrace(PTRACE_CONT, pid_, 0, pending_signal_) != 0 || !Wait()) return false;
  } while (pending_signal_ != 0);
  return true;
}

std::vector<ProcessMapping> SteppedProcess::ReadMappings() const {
  std::vector<ProcessMapping> mappings;
  std::ifstream maps("/proc/" + std::to_string(pid_) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    uint64_t start = 0, end = 0, offset = 0;
    char dash = 0;
    std::string permissions, device, inode, path;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> permissions >> offset >>
        device >> inode >> path;
    mappings.push_back({{VirtualAddress(start), VirtualAddress(end)},
                        FileOffset(offset),
                        permissions[2] == 'x',
                        path});
  }
  return mappings;
}

std::shared_ptr<const ElfFile> SteppedProcess::OpenElf(const ProcessMapping& mapping) const {
  if (mapping.path != "[vdso]") return ElfFile::Open(mapping.path).value_or(nullptr);
  std::vector<uint8_t> bytes(mapping.range.size());
  ProcessMemory(pid_).ReadAll(mapping.range.start, bytes);
  return ElfFile::FromBytes(std::move(bytes)).value();
}

StackSample SteppedProcess::TakeSample() const {
  constexpr size_t kBlock = 16 << 10;
  constexpr size_t kLargestCopy = 1 << 20;
  StackSample sample{.registers = registers_};
  ProcessMemory(pid_).ReadAll(registers_.sp() - sample.red_zone.size(), sample.red_zone);
  for (size_t size = 0; size == sample.stack.size() && size < kLargestCopy; size += kBlock) {
    sample.stack.resize(size + kBlock);
    const std::span block = std::span(sample.stack).subspan(size);
    sample.stack.resize(size + ProcessMemory(pid_).ReadSome(registers_.sp() + size, block));
  }
  return sample;
}

}  // namespace unspool
