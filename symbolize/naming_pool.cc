#include "symbolize/naming_pool.h"

#include <algorithm>
#include <csignal>

namespace unspool {
namespace {

constexpr size_t kMostThreads = 4;

// A new thread inherits its signal mask. SIGBUS stays open for MappedFile's handler.
std::thread StartWithoutSignals(std::function<void()> body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  std::thread thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

NamingPool::~NamingPool() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void NamingPool::Add(ModuleId module, Opener open) {
  const auto [entry, added] = jobs_.try_emplace(module);
  if (!added) return;
  entry->second.open = std::move(open);
  const std::lock_guard lock(mutex_);
  Schedule(entry->second);
}

void NamingPool::Request(ModuleId module, const std::vector<ElfAddress>& addresses) {
  const auto entry = jobs_.find(module);
  if (entry == jobs_.end()) return;
  Job& job = entry->second;
  const std::lock_guard lock(mutex_);
  job.requested.insert(job.requested.end(), addresses.begin(), addresses.end());
  Schedule(job);
}

void NamingPool::WaitUntilIdle() {
  std::unique_lock lock(mutex_);
  is_idle_.wait(lock, [this] { return scheduled_count_ == 0; });
}

const SourceFrames& NamingPool::FramesAt(ModuleId module, ElfAddress address) const {
  static const SourceFrames none;
  const auto job = jobs_.find(module);
  if (job == jobs_.end()) return none;
  const auto found = job->second.frames.find(address);
  return found != job->second.frames.end() ? found->second : none;
}

std::optional<std::string> NamingPool::NoteOf(ModuleId module) const {
  const auto job = jobs_.find(module);
  if (job == jobs_.end()) return std::nullopt;
  return job->second.namer->Note();
}

void NamingPool::Schedule(Job& job) {
  if (std::exchange(job.is_scheduled, true)) return;
  queue_.push_back(&job);
  if (threads_.size() < std::min(++scheduled_count_, kMostThreads)) {
    threads_.push_back(StartWithoutSignals([this] { Work(); }));
  }
  has_work_.notify_one();
}

void NamingPool::Work() {
  pthread_setname_np(pthread_self(), "symbolizer");
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
    if (is_stopping_) return;
    Job& job = *queue_.front();
    queue_.pop_front();
    do {
      std::vector<ElfAddress> addresses = std::exchange(job.requested, {});
      lock.unlock();
      Run(job, std::move(addresses));
      lock.lock();
    } while (!job.requested.empty() && !is_stopping_);
    job.is_scheduled = false;
    if (--scheduled_count_ == 0) is_idle_.notify_one();
  }
}

void NamingPool::Run(Job& job, std::vector<ElfAddress> addresses) {
  if (job.namer == nullptr) job.namer = std::exchange(job.open, nullptr)();
  std::erase_if(addresses, [&job](ElfAddress at) { return job.frames.contains(at); });
  if (addresses.empty()) return;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  std::vector<SourceFrames> found = job.namer->Name(addresses);
  for (size_t i = 0; i < addresses.size(); ++i) job.frames[addresses[i]] = std::move(found[i]);
}

}  // namespace unspool
