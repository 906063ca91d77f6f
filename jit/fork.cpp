#include "jit/fork.hpp"

#include <chrono>
#include <pthread.h>
#include <thread>

namespace ixjit {
namespace {

/// The low bits of `gate` count the threads that delay a fork; this one says that a fork waits.
constexpr std::uint32_t fork_waiting = std::uint32_t{1} << 31;

std::atomic<std::uint32_t> gate = 0;
std::atomic<std::uint32_t> forks_so_far = 1;
thread_local int delay_depth = 0;

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

std::uint32_t own_delays() { return delay_depth > 0 ? 1 : 0; }

void before_fork() {
  while ((gate.fetch_or(fork_waiting) & fork_waiting) != 0) nap();
  while (gate.load() != (fork_waiting | own_delays())) nap();
}

void after_fork_in_parent() { gate.fetch_and(~fork_waiting); }

void after_fork_in_child() {
  gate.store(own_delays());
  forks_so_far.fetch_add(1);
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

std::uint32_t fork_generation() { return forks_so_far.load(std::memory_order_relaxed); }

void ForkDelay::begin() {
  if (delay_depth++ > 0) return;
  while ((gate.fetch_add(1) & fork_waiting) != 0) {
    gate.fetch_sub(1);
    while ((gate.load() & fork_waiting) != 0) nap();
  }
}

void ForkDelay::end() {
  if (--delay_depth == 0) gate.fetch_sub(1);
}

void SpinLock::wait_and_lock() {
  // A holder stays for nanoseconds, unless it has lost its core.
  constexpr int spins_before_yielding = 64;
  for (int spins = 0; holder_.load(std::memory_order_relaxed) != 0 || !try_lock(); ++spins) {
    if (spins < spins_before_yielding) {
      spin_pause();
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace ixjit
