#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

/// The host's thread pool. It runs one loop at a time.
class Workers {
 public:
  using Task = std::function<void(std::int64_t)>;

  explicit Workers(int count) {
    for (int k = 0; k < count; ++k) threads_.emplace_back([this] { work(); });
  }

  ~Workers() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void parallel_for(std::int64_t count, const Task& task) {
    std::unique_lock lock(mutex_);
    task_ = &task;
    unclaimed_ = unfinished_ = count;
    tasks_run_ += count;
    changed_.notify_all();
    changed_.wait(lock, [this] { return unfinished_ == 0; });
  }

  int size() const { return static_cast<int>(threads_.size()); }
  std::int64_t tasks_run() const { return tasks_run_; }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return stopping_ || unclaimed_ > 0; });
      if (stopping_) return;
      const std::int64_t index = --unclaimed_;
      lock.unlock();
      (*task_)(index);
      lock.lock();
      if (--unfinished_ == 0) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  const Task* task_ = nullptr;
  std::int64_t unclaimed_ = 0;
  std::int64_t unfinished_ = 0;
  std::int64_t tasks_run_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};
