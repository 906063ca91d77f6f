#include "jit/compile_queue.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <utility>

#include "base/blocked_signals.hpp"

namespace ixjit {
namespace {

/// About a second of compiles.
constexpr std::size_t most_jobs = 256;

/// The least. Unlike the idle class it cannot starve, which a fork that waits for it needs.
constexpr int niceness = 19;

}  // namespace

CompileQueue::~CompileQueue() {
  std::unique_lock lock(mutex_);
  jobs_.clear();
  lock.unlock();
  if (thread_generation_ == fork_generation()) pthread_join(thread_, nullptr);
}

bool CompileQueue::submit(Job job) {
  const std::lock_guard lock(mutex_);
  if (thread_generation_ != fork_generation()) {
    jobs_.clear();
    is_working_ = false;
  }
  if (jobs_.size() == most_jobs || (!is_working_ && !start_thread())) return false;
  jobs_.push_back(std::move(job));
  return true;
}

bool CompileQueue::start_thread() {
  if (std::exchange(thread_generation_, 0) == fork_generation()) pthread_join(thread_, nullptr);
  const auto run = [](void* queue) -> void* {
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), niceness);
    pthread_setname_np(pthread_self(), "ixjit-compile");
    static_cast<CompileQueue*>(queue)->work();
    return nullptr;
  };
  const BlockedSignals for_the_host_to_take;
  is_working_ = pthread_create(&thread_, nullptr, run, this) == 0;
  if (is_working_) thread_generation_ = fork_generation();
  return is_working_;
}

void CompileQueue::work() {
  for (;;) {
    const ForkDelay delay;  // a child must not find a job half done
    std::unique_lock lock(mutex_);
    is_working_ = !jobs_.empty();
    if (!is_working_) return;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace ixjit
