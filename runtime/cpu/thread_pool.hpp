#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace ixjit::cpu {

/// Workers that start at the first large job, spin briefly after one, and then sleep.
/// In a forked child they start anew.
class ThreadPool {
 public:
  /// `threads` counts the caller. A worker that has no job wakes every second or so for `chore`.
  explicit ThreadPool(int threads, std::function<void()> chore = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  using Task = void (*)(void* job, std::int64_t index) noexcept;

  /// Runs `task(job, 0)` to `task(job, count - 1)`, here and on workers. It allocates nothing and
  /// never waits for another caller: if the workers are taken, it does all the work itself.
  /// Each thread starts on its own run of neighbouring indices, then helps the others with theirs.
  /// `bytes`, the job's traffic, decides whether sleeping workers are worth waking.
  void run(std::int64_t count, std::int64_t bytes, Task task, void* job);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ixjit::cpu
