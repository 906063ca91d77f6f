#pragma once

// A forked child has one thread. It must find no lock held, and no state half changed, by another.

#include <atomic>
#include <cstdint>
#include <mutex>

namespace ixjit {

/// Never zero, and different in a forked child.
std::uint32_t fork_generation();

/// While one lives, `fork` in another thread waits. They nest. The forking thread may hold locks of
/// the host program, such as Python's, so never call the host under one.
class ForkDelay {
 public:
  ForkDelay() { begin(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { end(); }

 private:
  friend class Mutex;
  static void begin();
  static void end();
};

/// A mutex that is never held across a fork.
class Mutex {
 public:
  void lock() {
    ForkDelay::begin();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkDelay::end();
  }

 private:
  std::mutex mutex_;
};

/// One atomic operation, for the warm path. A fork does not wait for it: the child finds it free,
/// so whoever changes what it guards needs a ForkDelay too.
class SpinLock {
 public:
  bool try_lock() {
    const std::uint32_t generation = fork_generation();
    return holder_.exchange(generation, std::memory_order_acquire) != generation;
  }
  void lock() {
    if (!try_lock()) wait_and_lock();
  }
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  void wait_and_lock();

  std::atomic<std::uint32_t> holder_ = 0;
};

/// Tells the core that this thread is spinning.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace ixjit
