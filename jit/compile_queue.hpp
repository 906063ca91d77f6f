#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <pthread.h>

#include "jit/fork.hpp"

namespace ixjit {

/// Work for one thread of the lowest priority, which lives only while there is some. A forked child
/// starts with none.
class CompileQueue {
 public:
  /// It must not throw.
  using Job = std::function<void()>;

  CompileQueue() = default;
  CompileQueue(const CompileQueue&) = delete;
  CompileQueue& operator=(const CompileQueue&) = delete;

  /// Waits for the job that has begun, and drops the others.
  ~CompileQueue();

  /// False if it is full, or if no thread can be had. Ask again later.
  bool submit(Job job);

 private:
  bool start_thread();
  void work();

  Mutex mutex_;
  std::deque<Job> jobs_;
  pthread_t thread_{};
  std::uint32_t thread_generation_ = 0;  ///< zero if there is none to join
  bool is_working_ = false;
};

}  // namespace ixjit
