#include "sampler/bpf/bpf_source.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "base/file.h"
#include "base/status_macros.h"
#include "sampler/bpf/python_reader.h"
#include "sampler/bpf/records.h"
#include "sampler/bpf/sampler.skel.h"
#include "sampler/machine.h"
#include "sampler/perf/event_set.h"
#include "sampler/refusals.h"
#include "sampler/x86_64_saved_registers.h"

namespace unspool {
namespace {

using BpfProgram = std::unique_ptr<sampler_bpf, void (*)(sampler_bpf*)>;

// Room for the largest stack, and for a tenth of a second of ordinary ones from every CPU.
uint32_t ChooseRingBytes(const SamplingPlan& plan) {
  constexpr uint64_t kOrdinarySampleBytes = 16 << 10;
  const uint64_t wanted = ListOnlineCpus().size() * plan.frequency * kOrdinarySampleBytes / 10;
  return std::clamp<uint64_t>(std::bit_ceil(wanted), 2 * kLargestStackCopy, 256 << 20);
}

absl::StatusOr<BpfProgram> LoadProgram(const SamplingPlan& plan) {
  // Reading the kernel's types takes most of the time, so first see whether we may load at all.
  if (!UniqueFd(bpf_map_create(BPF_MAP_TYPE_LRU_HASH, nullptr, 4, 4, 1, nullptr)).valid()) {
    return ExplainBpfRefusal(errno);
  }
  struct stat pid_namespace {};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    return ErrnoError("cannot examine /proc/self/ns/pid");
  }
  if (getenv("UNSPOOL_BPF_LOG") == nullptr) libbpf_set_print(nullptr);
  BpfProgram program(sampler_bpf__open(), sampler_bpf__destroy);
  if (program == nullptr) return ExplainBpfRefusal(errno);
  const uint32_t ring_bytes = ChooseRingBytes(plan);
  bpf_map__set_max_entries(program->maps.ring, ring_bytes);
  program->rodata->wakeup_bytes = ring_bytes / 4;
  program->rodata->pid_namespace_inode = pid_namespace.st_ino;
  program->rodata->copy_budget_ns = plan.period().count() / kCopyBudgetDivisor;
  program->rodata->largest_copy = kLargestStackCopy;
  program->rodata->first_blind_copy = kFirstBlindCopy;
  if (const int error = sampler_bpf__load(program.get())) return ExplainBpfRefusal(-error);
  return program;
}

class BpfSource final : public EventSource {
 public:
  BpfSource(BpfProgram program, std::unique_ptr<PerfEventSet> events, EventQueue& queue,
            bool expects_python)
      : program_(std::move(program)),
        events_(std::move(events)),
        queue_(queue),
        reader_(ring_buffer__new(ring(), OnRecord, this, nullptr), ring_buffer__free),
        python_(*program_, expects_python) {}

  bool has_reader() const { return reader_ != nullptr; }

  SourceTraits traits() const override {
    return {"bpf", events_->sees_kernel(), kLargestStackCopy};
  }
  void Start() override { events_->Start(); }
  void Stop() override { events_->Stop(); }

  std::vector<int> descriptors() const override {
    std::vector<int> descriptors = events_->descriptors();
    descriptors.push_back(ring_buffer__epoll_fd(reader_.get()));
    return descriptors;
  }

  void Drain() override {
    ring_buffer__consume(reader_.get());
    events_->Drain(batch_);
    queue_.Push(batch_);
  }

  LostSamples lost() const override {
    return {.ring_full =
                unfinished_samples_ + static_cast<int64_t>(__atomic_load_n(
                                          &program_->bss->lost_samples, __ATOMIC_RELAXED))};
  }

  void WidenCopy(pid_t pid, uint64_t bytes) override {
    bpf_map_update_elem(bpf_map__fd(program_->maps.blind_copies), &pid, &bytes, BPF_ANY);
  }

  void ReadPython(pid_t pid, const python_process& python) override {
    if (const absl::Status status = python_.Add(pid, python); !status.ok()) {
      queue_.PushNotice("Python frames cannot be read in BPF: " + std::string(status.message()) +
                        "; --sampler ptrace reads them");
    }
  }
  void ForgetPython(pid_t pid) override { python_.Remove(pid); }

 private:
  // The chunks so far of the sample that one CPU is writing.
  struct PartialSample {
    uint64_t time = 0;
    StackCopy stack;
    std::optional<Event> held;  // Until its Python frames have come.
    std::vector<python_entry> python;
  };

  int ring() const { return bpf_map__fd(program_->maps.ring); }

  static int OnRecord(void* self, void* record, size_t size) {
    static_cast<BpfSource*>(self)->Take(*static_cast<const bpf_record_header*>(record), size);
    return 0;
  }

  void TakePython(const bpf_record_header& header, size_t size, PartialSample& partial) {
    if (header.kind == BPF_RECORD_PYTHON_CODE) {
      return AddToCodeBook(reinterpret_cast<const bpf_python_code_record&>(header), code_book_);
    }
    const python_entry* first = reinterpret_cast<const bpf_python_entries_record&>(header).entries;
    partial.python.insert(partial.python.end(), first,
                          first + (size - sizeof header) / sizeof *first);
    if (header.kind != BPF_RECORD_PYTHON_LAST_ENTRIES || !partial.held) return;
    std::get<SampleEvent>(partial.held->what).runtime_capture = code_book_.Capture(partial.python);
    batch_.push_back(*std::exchange(partial.held, std::nullopt));
  }

  void Take(const bpf_record_header& header, size_t size) {
    if (header.cpu >= partials_.size()) partials_.resize(header.cpu + 1);
    PartialSample& partial = partials_[header.cpu];
    if (std::exchange(partial.time, header.time) != header.time) {
      partial.stack.Clear();
      partial.python.clear();
      if (std::exchange(partial.held, std::nullopt)) ++unfinished_samples_;
    }
    if (header.kind == BPF_RECORD_CHUNK) {
      const auto& chunk = reinterpret_cast<const bpf_chunk_record&>(header);
      partial.stack.Append(VirtualAddress(chunk.address), {chunk.bytes, chunk.size});
      return;
    }
    if (header.kind != BPF_RECORD_SAMPLE) return TakePython(header, size, partial);
    const auto& record = reinterpret_cast<const bpf_sample_record&>(header);
    // A copy has just the size it needs, and the partial one keeps its storage.
    SampleEvent sample{.stack = partial.stack,
                       .top_unknown = record.top_unknown != 0,
                       .weight = static_cast<int64_t>(record.period)};
    sample.goroutine = ToGoroutine(record.goroutine);
    if (record.has_user_state != 0) SetUserRegisters(record.registers, sample);
    for (int i = 0; i < record.kernel_bytes / 8; ++i) {
      sample.kernel_frames.emplace_back(record.kernel_frames[i]);
    }
    Event event{Time(Duration(header.time)), static_cast<pid_t>(record.pid),
                static_cast<pid_t>(record.tid), std::move(sample)};
    if (!events_->Admit(event, static_cast<int>(header.cpu), record.source)) return;
    if (record.python_follows != 0) {
      partial.held = std::move(event);
    } else {
      batch_.push_back(std::move(event));
    }
  }

  BpfProgram program_;
  std::unique_ptr<PerfEventSet> events_;
  EventQueue& queue_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> reader_;
  std::vector<PartialSample> partials_;  // By CPU.
  std::vector<Event> batch_;
  PythonCodeBook code_book_;
  int64_t unfinished_samples_ = 0;  // The ring had no room for their Python frames.
  BpfPythonReader python_;          // The pipeline's thread has this one.
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventSource>> OpenBpfSource(const SamplingPlan& plan,
                                                           EventQueue& queue) {
  ASSIGN_OR_RETURN(BpfProgram program, LoadProgram(plan));
  ASSIGN_OR_RETURN(auto events,
                   PerfEventSet::Open(plan, bpf_program__fd(program->progs.take_sample)));
  auto source = std::make_unique<BpfSource>(std::move(program), std::move(events), queue,
                                            plan.expects_python);
  if (!source->has_reader()) return ErrnoError("cannot map the BPF ring");
  return source;
}

}  // namespace unspool
