#include "jit/kernel_cache.hpp"

#include <atomic>
#include <doctest/doctest.h>
#include <future>
#include <ixjit/error.hpp>
#include <thread>
#include <vector>

#include "tests/jit/mock_kernels.hpp"
#include "tests/jit/sandbox.hpp"

using namespace ixjit;

TEST_CASE("a kernel's key covers its spec, its target and its compiler") {
  KernelCache cache({});
  KernelRecipe recipe = mock::recipe(1);
  const auto first = cache.get(recipe);
  CHECK(cache.get(recipe) == first);
  recipe.target = "other";
  CHECK(cache.get(recipe) != first);
  recipe.compiler = "mock 2";
  cache.get(recipe);
  cache.get(mock::recipe(2));
  CHECK(cache.stats().compiles == 4);
  CHECK(cache.stats().memory_hits == 1);
}

TEST_CASE("threads that want one kernel wait for one compile, and others do not wait") {
  KernelCache cache({});
  std::promise<void> started;
  std::promise<void> release;
  KernelRecipe slow = mock::recipe(1);
  slow.compile = [&] {
    started.set_value();
    release.get_future().wait();
    return mock::recipe(1).compile();
  };
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 4; ++thread) threads.emplace_back([&] { cache.get(slow); });
  started.get_future().wait();
  CHECK(mock::serves(cache, 2));
  release.set_value();
  for (std::thread& thread : threads) thread.join();
  CHECK(cache.stats().compiles == 2);
  CHECK(cache.stats().memory_hits == 3);
}

TEST_CASE("a compile that fails is not remembered") {
  KernelCache cache({});
  KernelRecipe failing = mock::recipe(1);
  failing.compile = []() -> CompiledKernel { throw Error(ErrorKind::runtime, "no"); };
  CHECK_THROWS_WITH_AS(cache.get(failing), "no", Error);
  CHECK(mock::serves(cache, 1));
}

TEST_CASE("idle kernels are unloaded, the least recently used first, and held ones stay") {
  KernelCache cache({});
  const auto held = cache.get(mock::recipe(0));
  const std::weak_ptr<const LoadedCode> often_used = cache.get(mock::recipe(1));
  std::vector<std::weak_ptr<const LoadedCode>> all;
  for (int id = 2; id < 3000; ++id) {
    all.emplace_back(cache.get(mock::recipe(id, 0)));
    if (id % 100 == 0) cache.get(mock::recipe(1));
  }
  CHECK(std::ranges::count_if(all, [](const auto& kernel) { return !kernel.expired(); }) < 512);
  CHECK(!often_used.expired());
  CHECK(cache.get(mock::recipe(0)) == held);
  CHECK(cache.stats().compiles == 3000);
}

TEST_CASE("fewer large kernels stay loaded than small ones") {
  KernelCache cache({});
  std::vector<std::weak_ptr<const LoadedCode>> all;
  for (int id = 0; id < 20; ++id) all.emplace_back(cache.get(mock::recipe(id, 1 << 20)));
  CHECK(std::ranges::count_if(all, [](const auto& kernel) { return !kernel.expired(); }) == 7);
}

TEST_CASE("a fork in the middle of another thread's compile leaves a child that has the kernel") {
  KernelCache cache({});
  std::promise<void> started;
  KernelRecipe slow = mock::recipe(1);
  slow.compile = [&] {
    started.set_value();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return mock::recipe(1).compile();
  };
  std::thread compiling([&] { cache.get(slow); });
  started.get_future().wait();
  CHECK(sandbox::run_child(
            [&] { return mock::serves(cache, 1) && mock::serves(cache, 2) ? 0 : 1; }) == 0);
  compiling.join();
}

TEST_CASE("the log names what differed from the nearest kernel, also one of an earlier process") {
  const sandbox::Folder folder;
  RuntimeOptions options = mock::cached_in(folder.path());
  const auto log_of = [&](int first, int last) {
    return sandbox::standard_error_of([&] { mock::compiles_for(options, first, last); });
  };
  CHECK(log_of(7, 7).empty());
  options.log = true;
  const std::string log = log_of(8, 8);
  CAPTURE(log);
  CHECK(log.find("for x[:] on f32[8] (mock, ") != std::string::npos);
  CHECK(log.find("for x[:] on f32[7]; this one differs in 'extent 8', where that has 'extent 7'") !=
        std::string::npos);
  CHECK(log.find("ixjit: stored ") != std::string::npos);
  CHECK(log_of(8, 8).starts_with("ixjit: disk hit "));

  for (const std::string& file : folder.files()) sandbox::write_file(file, "");
  CHECK(log_of(8, 8).find("its entry is empty") != std::string::npos);
}
