#include "sampler/ptrace/tracer.h"

#include <elf.h>
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <thread>

#include "base/memory_reader.h"
#include "sampler/command.h"
#include "sampler/procfs.h"

namespace unspool {
namespace {

// A traced "Python" that has exec'd, and whose stop the tracer has yet to look at. Only its
// landmark makes a process one, so any program will do.
class PythonTracerAtAnExec : public testing::Test {
 protected:
  void SetUp() override {
    sigset_t mask;
    sigemptyset(&mask);
    command_ = Command::Fork({"sleep", "60"}, mask, std::nullopt).value();
    plan_.target.pids = {pid()};
    if (!MayTrace()) GTEST_SKIP() << "ptrace is refused here";
    static constexpr uint64_t kOurs = 0x1122334455667788;
    tracer_.ReadPython(
        pid(), {.landmark_address = reinterpret_cast<uintptr_t>(&kOurs), .landmark = kOurs});
    ASSERT_TRUE(IsTraced());
    ASSERT_TRUE(command_->Run().ok());
    siginfo_t stop;
    ASSERT_EQ(waitid(P_PID, pid(), &stop, WSTOPPED | WNOWAIT), 0);
  }
  void TearDown() override {
    command_->Signal(SIGKILL);
    command_->Wait();
  }

  // A tracer that ends lets go, though only a moment after it can be joined.
  bool MayTrace() const {
    bool is_seized = false;
    std::thread([&] { is_seized = ptrace(PTRACE_SEIZE, pid(), 0, 0) == 0; }).join();
    while (is_seized && ReadStatusNumber(pid(), "TracerPid") > 0) std::this_thread::yield();
    return is_seized;
  }
  pid_t pid() const { return command_->pid(); }
  bool IsTraced() const { return ReadStatusNumber(pid(), "TracerPid") == gettid(); }

  std::unique_ptr<Command> command_;
  SamplingPlan plan_;
  EventQueue queue_;
  TracedSpans spans_;
  Tracer tracer_{plan_, queue_, &spans_};
};

TEST_F(PythonTracerAtAnExec, LetsGoOfAnotherProgram) {
  tracer_.HandleStops();
  EXPECT_FALSE(IsTraced());
  EXPECT_FALSE(spans_.Covers(pid(), Clock::now()));
}

TEST_F(PythonTracerAtAnExec, KeepsAPythonThatItHeardOfBeforeTheStop) {
  const VirtualAddress word = ReadMaps(pid(), pid()).at(0).range.start + EI_NIDENT;
  tracer_.ReadPython(pid(), {.landmark_address = word.value(),
                             .landmark = ProcessMemory(pid()).Read<uint64_t>(word).value_or(0)});
  tracer_.HandleStops();
  EXPECT_TRUE(IsTraced());
  EXPECT_TRUE(spans_.Covers(pid(), Clock::now()));
  EXPECT_NE(ReadTaskStat(ProcessPath(pid(), "stat")).value_or(TaskStat{.state = 't'}).state, 't');
}

}  // namespace
}  // namespace unspool
