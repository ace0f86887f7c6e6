#include "sampler/heap/heap_feed.h"

#include <algorithm>
#include <atomic>

#include "sampler/heap/heap_shim.h"
#include "sampler/heap/ring.h"

namespace unspool {

HeapFeed::HeapFeed(const SamplingPlan& plan, const SourceTraits& source, EventQueue& queue)
    : shim_(plan.shim), queue_(queue), jvms_(plan.target.pids, queue) {
  if (shim_ != nullptr) reader_.emplace(shim_->ring(), source.name == "ptrace");
}

void HeapFeed::Start() {
  if (shim_ != nullptr) std::atomic_ref(shim_->ring().state) = kHeapRecording;
  jvms_.Start();
}

void HeapFeed::Drain() {
  if (!reader_) return;
  reader_->Drain(batch_);
  queue_.Push(batch_);
}

void HeapFeed::Stop() {
  const bool was_cut =
      shim_ != nullptr && std::atomic_ref(shim_->ring().state).exchange(kHeapClosed) == kHeapClosed;
  Drain();
  jvms_.Stop();
  if (shim_ == nullptr) return;
  if (was_cut) {
    queue_.PushNotice(
        "--heap ended early: a process was stopped for a second while it reported an allocation");
  } else if (lost() > 0) {
    queue_.PushNotice(
        "allocations came faster than they could be read, so the totals are low; a larger "
        "--heap-interval loses fewer");
  } else if (reader_->allocation_count() == 0 && !jvms_.has_found_any()) {
    queue_.PushNotice(
        "no allocation was sampled: the command allocated little (try --heap-interval 4K), or not "
        "by a shared library's malloc, as with Go, a static program or a built-in allocator");
  }
}

int64_t HeapFeed::lost() const {
  if (shim_ == nullptr) return 0;
  return static_cast<int64_t>(std::min<uint64_t>(std::atomic_ref(shim_->ring().lost), INT32_MAX));
}

}  // namespace unspool
