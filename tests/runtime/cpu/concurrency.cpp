// Threads, forks and lifetimes. `make races` runs these under ThreadSanitizer.

#include <atomic>
#include <ixjit/internal/cache.hpp>
#include <optional>
#include <thread>

#include "tests/jit/mock_kernels.hpp"
#include "tests/jit/sandbox.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

/// Its result comes from the pool of memory, and several threads write it.
constexpr std::size_t large_length = 1 << 19;

/// Runs each job on two threads, for its number of rounds, and counts those that went wrong.
class Crowd {
 public:
  void add(std::size_t rounds, const std::function<bool(std::size_t round)>& job) {
    for (int twin = 0; twin < 2; ++twin) {
      threads_.emplace_back([=, this] {
        for (std::size_t round = 0; round < rounds; ++round) wrong_ += job(round) ? 0 : 1;
      });
    }
  }

  int wrong_rounds() {
    threads_.clear();
    return wrong_;
  }

 private:
  std::atomic<int> wrong_ = 0;
  std::vector<std::jthread> threads_;
};

bool reverses(const Function& flip, std::size_t length) {
  Ints x = counting(length);
  return ints_of(flip({view(x)})[0]) == Ints(x.rbegin(), x.rend());
}

/// Each count of terms is another kernel.
bool compiles_a_sum(const Runtime& runtime, std::size_t terms) {
  std::string text = "x";
  for (std::size_t term = 1; term < terms; ++term) text += " + x";
  Ints x{0, 1};
  return ints_of(runtime.jit(text)({view(x)})[0]) == Ints{0, static_cast<int>(terms)};
}

}  // namespace

TEST_CASE("many threads call, compile and evict at once") {
  constexpr std::size_t lengths = 4300;  // more than a Function keeps plans for
  constexpr std::uint64_t few_kernels_bytes = 16 << 10;
  const sandbox::Folder folder;
  const RuntimeOptions options{
      .cache_dir = folder.path(), .cache_size = few_kernels_bytes, .threads = 3};
  const Runtime runtime(options);
  const Function flip = runtime.jit("flip(x)");
  const Function above = runtime.jit("x[x > 2]");
  const Function look_up = runtime.jit("x[x]");
  const Plan in_place = flip.plan({{DType::i32, {large_length}}}, {.in_place = {0}});

  Crowd crowd;
  crowd.add(lengths, [&](std::size_t round) { return reverses(flip, 1 + round); });
  crowd.add(4, [&](std::size_t) { return reverses(flip, large_length); });
  crowd.add(12, [&](std::size_t round) { return compiles_a_sum(runtime, 1 + round); });
  crowd.add(12, [&](std::size_t round) { return compiles_a_sum(Runtime(options), 12 - round); });
  crowd.add(20, [&](std::size_t round) {
    Ints x = counting(4 + round % 5);
    return ints_of(above({view(x)})[0]) == Ints(x.begin() + 3, x.end());
  });
  crowd.add(4, [&](std::size_t) {
    Ints x = counting(large_length);
    in_place.run({x.data()}, {x.data()});
    return x.front() == large_length - 1 && x.back() == 0;
  });
  crowd.add(4, [&](std::size_t) {
    Ints x = counting(large_length);
    x[large_length / 2] = x.back() = large_length;
    return refusal([&] { look_up({view(x)}); }, ErrorKind::index).find("x[262144]") !=
           std::string::npos;
  });
  crowd.add(50, [&](std::size_t round) {
    runtime.empty_pool();
    Cache(options).prune(round % 2 * few_kernels_bytes);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return runtime.stats().compiles > 0;
  });
  CHECK(crowd.wrong_rounds() == 0);

  const Stats stats = runtime.stats();
  CHECK(folder.files().size() < stats.compiles);
  CHECK(reverses(flip, 1));
}

TEST_CASE("threads share kernels while others push them out of memory") {
  constexpr int kernels = 700;  // more than stay loaded
  KernelCache cache({});
  Crowd crowd;
  for (const int step : {1, 3, 699}) {
    crowd.add(2 * kernels, [&, step](std::size_t round) {
      return mock::serves(cache, static_cast<int>(round) * step % kernels);
    });
  }
  CHECK(crowd.wrong_rounds() == 0);
  CHECK(cache.stats().compiles > kernels);
}

TEST_CASE("a fork while other threads compile and run leaves a child that can do both") {
  const sandbox::Folder folder;
  const Runtime runtime({.cache_dir = folder.path(), .cache_size = 1 << 20, .threads = 2});
  const Function flip = runtime.jit("flip(x)");
  std::atomic<std::size_t> compiling = 0;
  Crowd crowd;
  crowd.add(24, [&](std::size_t round) { return compiles_a_sum(runtime, compiling = 1 + round); });
  crowd.add(8, [&](std::size_t) { return reverses(flip, large_length); });
  std::vector<pid_t> children;
  for (const std::size_t started : {1, 6, 12, 18}) {
    while (compiling < started) std::this_thread::yield();
    children.push_back(sandbox::start_child([&] {
      const bool works = compiles_a_sum(runtime, compiling) && compiles_a_sum(runtime, 30) &&
                         reverses(flip, large_length);
      return works ? 0 : 1;
    }));
  }
  CHECK(crowd.wrong_rounds() == 0);
  for (const pid_t child : children) CHECK(sandbox::wait_for(child) == 0);
}

TEST_CASE("a Function, a Plan and a result each outlive their Runtime, and end on any thread") {
  Ints x = counting(large_length);
  const Ints reversed(x.rbegin(), x.rend());
  const auto orphan = [] { return Runtime({.threads = 3}).jit("flip(x)"); };
  const auto in_a_thread = [](auto kept, auto use) { std::thread(use, std::move(kept)).join(); };

  in_a_thread(orphan(), [&](const Function& flip) { CHECK(reverses(flip, large_length)); });
  Plan plan = orphan().plan({view(x).type()}, {.in_place = {0}});
  in_a_thread(std::move(plan), [&](const Plan& flip) {
    Ints y = x;
    flip.run({y.data()}, {y.data()});
    CHECK(y == reversed);
    CHECK(!flip.explain("asm").empty());
  });
  Tensor result = orphan()({view(x)})[0];
  in_a_thread(std::move(result), [&](const Tensor& kept) { CHECK(ints_of(kept) == reversed); });
}
