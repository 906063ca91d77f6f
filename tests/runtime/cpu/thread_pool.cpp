#include "runtime/cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <doctest/doctest.h>
#include <thread>
#include <vector>

#include "tests/jit/sandbox.hpp"

using ixjit::cpu::ThreadPool;

namespace {

constexpr std::int64_t large_job = 1 << 30;

bool runs_each_once(ThreadPool& pool, std::int64_t count, std::int64_t bytes) {
  std::vector<int> runs(static_cast<std::size_t>(count));
  pool.run(
      count, bytes, [](void* job, std::int64_t index) noexcept { ++static_cast<int*>(job)[index]; },
      runs.data());
  return std::ranges::count(runs, 1) == count;
}

/// Each task waits for all the others, so this ends only if that many threads take part.
void meet(ThreadPool& pool, int threads) {
  std::atomic<int> absent = threads;
  const auto arrive = [](void* job, std::int64_t) noexcept {
    auto& waiting_for = *static_cast<std::atomic<int>*>(job);
    for (--waiting_for; waiting_for > 0;) std::this_thread::yield();
  };
  pool.run(threads, large_job, arrive, &absent);
}

}  // namespace

TEST_CASE("a thread pool runs each task once, whatever their number") {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 300; ++round) {
      CHECK(runs_each_once(pool, round % 37, round % 2 == 0 ? large_job : 0));
    }
  }
}

TEST_CASE("callers that share a thread pool each get their work done") {
  ThreadPool pool(3);
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 300; ++round) {
        wrong += runs_each_once(pool, 100, large_job) ? 0 : 1;
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("workers wake for a large job, and start anew in a forked child") {
  auto pool = std::make_unique<ThreadPool>(3);
  meet(*pool, 3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  meet(*pool, 3);
  CHECK(sandbox::run_child([&] {
          meet(*pool, 3);
          pool.reset();
          return 0;
        }) == 0);
  CHECK(sandbox::run_child([&] {
          pool.reset();
          return 0;
        }) == 0);
}

TEST_CASE("a worker with no job does the chore, and still wakes for the next job") {
  std::atomic<bool> done = false;
  ThreadPool pool(2, [&] { done = true; });
  meet(pool, 2);
  for (int naps = 0; !done && naps < 3000; ++naps) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK(done);
  meet(pool, 2);
}
