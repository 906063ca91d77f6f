#include "runtime/cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

#include "base/blocked_signals.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// Long enough to bridge the gap between two calls from Python, and short enough that another
/// library's threads soon have the cores to themselves.
constexpr std::chrono::microseconds spin_time(60);

/// Waking a sleeper takes about 20 microseconds, which one job repays only from this size.
constexpr std::int64_t waking_bytes = std::int64_t{4} << 20;

/// Whether denormals are flushed, and how floats round, must not depend on who runs a task.
struct FloatMode {
#if defined(__x86_64__)
  unsigned bits = __builtin_ia32_stmxcsr();
  void adopt() const { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
  std::uint64_t bits;
  FloatMode() { asm volatile("mrs %0, fpcr" : "=r"(bits)); }
  void adopt() const { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  void adopt() const {}
#endif
};

/// Spins until `done()`, for `spin_time` at most.
template <class Condition>
bool spin_until(Condition done) {
  constexpr int spins_per_look_at_clock = 32;
  if (done()) return true;
  const Clock::time_point deadline = Clock::now() + spin_time;
  do {
    for (int spin = 0; spin < spins_per_look_at_clock; ++spin) {
      spin_pause();
      if (done()) return true;
    }
  } while (Clock::now() < deadline);
  return false;
}

}  // namespace

struct ThreadPool::State {
  /// One thread's run of indices. The caller's is the first.
  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
    State* pool = nullptr;
    pthread_t thread = {};
  };

  // `door` holds the job's number, whether workers may still join it, and how many are inside.
  // The caller waits only for those inside, never for one that has yet to wake.
  static constexpr std::uint64_t open = std::uint64_t{1} << 31;
  static constexpr std::uint64_t inside = open - 1;
  static constexpr int number_shift = 32;

  alignas(64) std::atomic<std::uint64_t> door = 0;
  Task task = nullptr;
  void* job = nullptr;
  FloatMode float_mode;
  std::size_t threads = 1;  ///< those that have started, and the caller
  std::vector<Share> shares;
  std::function<void()> chore;
  std::atomic<bool> stopping = false;

  alignas(64) std::atomic<std::uint32_t> alarm = 0;
  std::atomic<std::size_t> sleepers = 0;

  alignas(64) SpinLock in_use;
  std::uint32_t started_in = 0;  ///< a `fork_generation`
  Clock::time_point last_job_ended;

  explicit State(std::size_t wanted) : shares(wanted) {}

  void work(std::size_t first_share) {
    for (std::size_t step = 0; step < threads; ++step) {
      Share& share = shares[(first_share + step) % threads];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) task(job, index);
      }
    }
  }

  /// Until the alarm is no longer `before`. An atomic's own `wait` cannot time out.
  void sleep(std::uint32_t before, bool does_chore) {
    const timespec between_chores{.tv_sec = 1};
    while (alarm.load() == before) {
      syscall(SYS_futex, &alarm, FUTEX_WAIT_PRIVATE, before,
              does_chore ? &between_chores : nullptr);
      if (does_chore && alarm.load() == before) chore();
    }
  }

  void serve(std::size_t share) {
    std::uint64_t served = 0;
    std::uint64_t seen = 0;
    const auto called = [&] {
      seen = door.load();
      return seen >> number_shift != served || stopping.load();
    };
    while (!stopping.load()) {
      if (!spin_until(called)) {
        const std::uint32_t before = alarm.load();
        ++sleepers;
        if (!called()) sleep(before, share == 1 && chore);
        --sleepers;
        continue;
      }
      if ((seen & open) != 0) {
        if (!door.compare_exchange_weak(seen, seen + 1)) continue;
        float_mode.adopt();
        work(share);
        door.fetch_sub(1);
      }
      served = seen >> number_shift;
    }
  }

  /// A thread that cannot start leaves its work to the others.
  void start_workers() {
    started_in = fork_generation();
    door = 0;
    sleepers = 0;
    const BlockedSignals left_to_the_host_program;
    const auto begin = [](void* argument) -> void* {
      auto* share = static_cast<Share*>(argument);
      pthread_setname_np(pthread_self(), "ixjit");
      share->pool->serve(static_cast<std::size_t>(share - share->pool->shares.data()));
      return nullptr;
    };
    for (threads = 1; threads < shares.size(); ++threads) {
      Share& share = shares[threads];
      share.pool = this;
      if (pthread_create(&share.thread, nullptr, begin, &share) != 0) break;
    }
  }

  void wake() {
    ++alarm;
    syscall(SYS_futex, &alarm, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  void share_out(std::int64_t count) {
    const auto parts = static_cast<std::int64_t>(threads);
    std::int64_t begin = 0;
    for (std::int64_t part = 0; part < parts; ++part) {
      Share& share = shares[static_cast<std::size_t>(part)];
      share.next.store(begin, std::memory_order_relaxed);
      begin += count / parts + (part < count % parts ? 1 : 0);
      share.end = begin;
    }
  }
};

ThreadPool::ThreadPool(int threads, std::function<void()> chore)
    : state_(std::make_unique<State>(static_cast<std::size_t>(std::max(threads, 1)))) {
  state_->chore = std::move(chore);
}

ThreadPool::~ThreadPool() {
  State& state = *state_;
  if (state.started_in != fork_generation()) return;
  state.stopping = true;
  state.wake();
  for (std::size_t worker = 1; worker < state.threads; ++worker) {
    pthread_join(state.shares[worker].thread, nullptr);
  }
}

void ThreadPool::run(std::int64_t count, std::int64_t bytes, Task task, void* job) {
  State& state = *state_;
  if (count <= 1 || state.shares.size() == 1 || !state.in_use.try_lock()) {
    for (std::int64_t index = 0; index < count; ++index) task(job, index);
    return;
  }
  if (state.started_in != fork_generation()) state.start_workers();

  state.task = task;
  state.job = job;
  state.float_mode = {};
  state.share_out(count);
  const std::uint64_t number = (state.door.load() >> State::number_shift) + 1;
  state.door = number << State::number_shift | State::open;
  // A small job on the heels of another is likely one of many, which find the workers spinning.
  if (state.sleepers > 0 &&
      (bytes >= waking_bytes || Clock::now() - state.last_job_ended < spin_time)) {
    state.wake();
  }

  state.work(0);
  state.door.fetch_and(~State::open);
  const auto all_left = [&] { return (state.door.load() & State::inside) == 0; };
  if (!spin_until(all_left)) {
    while (!all_left()) std::this_thread::yield();
  }
  state.last_job_ended = Clock::now();
  state.in_use.unlock();
}

}  // namespace ixjit::cpu
