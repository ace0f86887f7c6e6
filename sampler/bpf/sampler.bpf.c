// Runs on each perf event, and hands user space the registers, the kernel's frames and the live
// part of the stack. It unwinds nothing.
//
// Functions that are not static are verified once each, however often a loop calls them. That
// keeps loading quick without bpf_loop(), which Linux 5.15 lacks.

// clang-format off
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
// clang-format on

#include "sampler/bpf/python_maps.h"
#include "sampler/bpf/records.h"
#include "sampler/bpf/x86_64_stack_bounds.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 pid_namespace_inode;
const volatile __u64 copy_budget_ns;  // For each sample that is due.
const volatile __u64 wakeup_bytes;    // Below this, the reader comes in its own time.
__u64 lost_samples;
__u32 reads_python;  // Once python_program is filled.

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} python_program SEC(".maps");

struct pacing {
  __u64 page_ns;  // A running average of what a page takes to copy.
  __u64 credit;   // Towards the next costly sample, in parts of FULL_CREDIT.
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct pacing);
} pacings SEC(".maps");

#define FULL_CREDIT (1 << 20)
#define FIRST_PAGE_NS 500
#define MOST_PAGE_NS 4000  // Beyond this the CPU was taken from us, and the copy is not to blame.

// The task's ID in our PID namespace, or 0 if it is outside.
static inline __u32 id_in_our_namespace(struct task_struct* task) {
  struct pid* ids = task->thread_pid;
  const unsigned deepest = ids->level;
  for (unsigned level = 0; level < 8 && level <= deepest; ++level) {
    struct upid* id = (void*)ids + bpf_core_field_offset(ids->numbers) + level * sizeof *id;
    if (BPF_CORE_READ(id, ns, ns.inum) == pid_namespace_inode) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

static inline __u64 step_end(__u64 start, __u64 end, __u64 step) {
  const __u64 boundary = (start | (step - 1)) + 1;
  return boundary < end ? boundary : end;
}

// Each of the copy functions returns nonzero when the ring is full.
__noinline int copy_page(__u64 start, __u64 size, __u64 time) {
  if (size > BPF_CHUNK_BYTES) return 0;
  struct bpf_chunk_record* chunk = bpf_ringbuf_reserve(&ring, sizeof *chunk, 0);
  if (!chunk) return 1;
  chunk->header = (struct bpf_record_header){BPF_RECORD_CHUNK, bpf_get_smp_processor_id(), time};
  chunk->address = start;
  chunk->size = size;
  // A page that was never touched cannot be read from an interrupt, and holds nothing we need.
  if (bpf_probe_read_user(chunk->bytes, size, (void*)start) != 0) chunk->size = 0;
  bpf_ringbuf_submit(chunk, BPF_RB_NO_WAKEUP);
  return 0;
}

__noinline int copy_128_kib(__u64 start, __u64 end, __u64 time) {
  for (int i = 0; i < 32 && start < end; ++i) {
    const __u64 next = step_end(start, end, BPF_CHUNK_BYTES);
    if (copy_page(start, next - start, time)) return 1;
    start = next;
  }
  return 0;
}

__noinline int copy_range(__u64 start, __u64 end, __u64 time) {
  for (int i = 0; i < 66 && start < end; ++i) {
    const __u64 next = step_end(start, end, 128 << 10);
    if (copy_128_kib(start, next, time)) return 1;
    start = next;
  }
  return 0;
}

static inline __u64 count_pages(struct stack_range* range) {
  if (range->end < range->start) range->end = range->start;
  if (range->end - range->start > largest_copy) range->end = range->start + largest_copy;
  return (range->end - range->start) / BPF_CHUNK_BYTES;
}

// Returns how many due samples this one stands for, or 0 to leave it out. One in N is taken, where
// N depends only on this stack's size and on earlier samples, so the weights are unbiased.
__noinline __u64 copy_stacks(struct stack_bounds* bounds, __u64 time, __u64 other_work_ns) {
  const __u32 only = 0;
  struct pacing* pacing = bpf_map_lookup_elem(&pacings, &only);
  if (!bounds || !pacing) return 0;
  if (!pacing->page_ns) pacing->page_ns = FIRST_PAGE_NS;
  const __u64 pages =
      count_pages(&bounds->alternate) + count_pages(&bounds->home) + count_pages(&bounds->other);
  const __u64 weight = 1 + (pages * pacing->page_ns + other_work_ns) / copy_budget_ns;
  pacing->credit += FULL_CREDIT / weight;
  if (pacing->credit < FULL_CREDIT) return 0;
  pacing->credit -= FULL_CREDIT;

  if (copy_range(bounds->alternate.start, bounds->alternate.end, time) ||
      copy_range(bounds->home.start, bounds->home.end, time) ||
      copy_range(bounds->other.start, bounds->other.end, time)) {
    __sync_fetch_and_add(&lost_samples, weight);
    return 0;
  }
  if (pages >= 8) {
    const __u64 page_ns = (bpf_ktime_get_ns() - time) / pages;
    pacing->page_ns = (7 * pacing->page_ns + (page_ns < MOST_PAGE_NS ? page_ns : MOST_PAGE_NS)) / 8;
  }
  return weight;
}

static inline __u64 find_source(struct bpf_perf_event_data* context) {
  struct perf_event* event = BPF_CORE_READ((struct bpf_perf_event_data_kern*)context, event);
  struct perf_event* inherited_from = BPF_CORE_READ(event, parent);
  if (inherited_from) event = inherited_from;
  return BPF_CORE_READ(event, id);
}

// Fills in the request if the process runs Python. Returns what its walk may take, or else 0.
__noinline __u64 request_python(__u32 pid, __u32 tid, __u64 time) {
  const __u32 only = 0;
  struct bpf_python_request* request = bpf_map_lookup_elem(&python_requests, &only);
  if (!request) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  *request = (struct bpf_python_request){time, task->thread.fsbase, pid, tid};
  const struct bpf_python_target* target = bpf_map_lookup_elem(&python_targets, &request->target);
  // A forked child is not listed at once.
  if (!target && task->self_exec_id == task->real_parent->self_exec_id) {
    request->target = id_in_our_namespace(task->real_parent->group_leader);
    target = bpf_map_lookup_elem(&python_targets, &request->target);
  }
  return target ? target->walk_ns + 1 : 0;
}

// It returns 0 so that the kernel writes no sample of its own.
SEC("perf_event")
int take_sample(struct bpf_perf_event_data* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u32 tid = id_in_our_namespace(task);
  if (!tid) return 0;
  const __u32 pid = id_in_our_namespace(task->group_leader);
  const __u64 time = bpf_ktime_get_ns();
  const struct pt_regs* registers = (struct pt_regs*)bpf_task_pt_regs(task);
  const int has_user_state = !(task->flags & (PF_EXITING | PF_IO_WORKER | PF_KTHREAD));

  struct stack_bounds bounds = {0};
  if (has_user_state) bound_stacks(task, registers->rsp, pid, pid == tid, &bounds);
  const __u64 python_ns = reads_python && has_user_state ? request_python(pid, tid, time) : 0;
  const __u64 weight = copy_stacks(&bounds, time, python_ns);
  if (!weight) return 0;

  struct bpf_sample_record* sample = bpf_ringbuf_reserve(&ring, sizeof *sample, 0);
  if (!sample) {
    __sync_fetch_and_add(&lost_samples, weight);
    return 0;
  }
  sample->header = (struct bpf_record_header){BPF_RECORD_SAMPLE, bpf_get_smp_processor_id(), time};
  sample->source = find_source(context);
  sample->period = context->sample_period * weight;
  sample->pid = pid;
  sample->tid = tid;
  sample->has_user_state = has_user_state;
  sample->top_unknown = bounds.top_unknown;
  sample->python_follows = python_ns != 0;
  sample->goroutine = bounds.goroutine;
  bpf_probe_read_kernel(&sample->registers, sizeof sample->registers, registers);
  const int was_in_kernel = (context->regs.cs & 3) == 0;
  sample->kernel_bytes =
      was_in_kernel ? bpf_get_stack(context, sample->kernel_frames, sizeof sample->kernel_frames, 0)
                    : 0;
  const int is_filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > wakeup_bytes;
  bpf_ringbuf_submit(sample, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
  if (python_ns) bpf_tail_call(context, &python_program, 0);
  return 0;
}
