// Each policy, by its counts.

#include <chrono>
#include <doctest/doctest.h>
#include <ixjit/ixjit.hpp>
#include <numeric>
#include <thread>
#include <vector>

#include "runtime/cpu/back_end.hpp"
#include "runtime/runtime_state.hpp"
#include "tests/jit/sandbox.hpp"

using namespace ixjit;

namespace {

Runtime runtime_that(const char* compiles) {
  return Runtime({.cache_size = 0, .threads = 2, .compile = compiles});
}

/// Whether `x.T` is right on so many rows of `width`.
bool transposes(const Function& function, std::int64_t width = 3, std::int64_t rows = 5) {
  std::vector<std::int32_t> x(rows * width);
  std::iota(x.begin(), x.end(), 0);
  const Tensor result = function({Tensor(x.data(), {DType::i32, {rows, width}})}).at(0);
  const auto* given = static_cast<const std::int32_t*>(result.data());
  for (std::int64_t at = 0; at < rows * width; ++at) {
    if (given[at] != at % rows * width + at / rows) return false;
  }
  return true;
}

/// Calls until a call has its kernel. False if one is wrong, or if a minute passes.
bool kernel_takes_over(const Runtime& runtime, const Function& function, std::int64_t width = 3) {
  for (int tries = 0; tries < 60'000; ++tries) {
    const std::uint64_t before = runtime.stats().fallbacks;
    if (!transposes(function, width)) return false;
    if (runtime.stats().fallbacks == before) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

int compile_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    count += sandbox::read_file(task.path() / "comm") == "ixjit-compile\n" ? 1 : 0;
  }
  return count;
}

}  // namespace

TEST_CASE("under wait a call compiles, and under never it falls back") {
  for (const bool waits : {true, false}) {
    const Runtime runtime = runtime_that(waits ? "wait" : "never");
    const Function function = runtime.jit("x.T");
    for (int call = 0; call < 3; ++call) CHECK(transposes(function));
    CHECK(runtime.stats().compiles == (waits ? 1 : 0));
    CHECK(runtime.stats().fallbacks == (waits ? 0 : 3));
    CHECK(compile_threads() == 0);
  }
}

TEST_CASE("a call of several stages is one fallback") {
  const Runtime runtime = runtime_that("never");
  std::vector<std::int32_t> x{4, 0, 7};
  const Tensor kept = runtime.jit("x[x > 0]")({Tensor(x.data(), {DType::i32, {3}})}).at(0);
  CHECK(kept.shape() == Dims{2});
  CHECK(runtime.stats().fallbacks == 1);
}

TEST_CASE("under error a missing kernel is named, and every policy takes one from disk") {
  const sandbox::Folder folder;
  const auto cached = [&](const char* compiles) {
    return Runtime({.cache_dir = folder.path(), .cache_size = 1 << 24, .compile = compiles});
  };
  const Runtime strict = cached("error");
  const Function refused = strict.jit("x.T");
  CHECK_THROWS_WITH_AS(transposes(refused), doctest::Contains("x.T on i32[5,3]"), Error);
  CHECK(transposes(cached("wait").jit("x.T")));
  CHECK(transposes(refused));
  for (const char* compiles : {"background", "never", "error"}) {
    const Runtime runtime = cached(compiles);
    CHECK(transposes(runtime.jit("x.T")));
    CHECK(runtime.stats().disk_hits == 1);
    CHECK(runtime.stats().compiles + runtime.stats().fallbacks == 0);
  }
  CHECK_THROWS_WITH_AS(cached("later"), doctest::Contains("IXJIT_COMPILE"), Error);
}

TEST_CASE("in the background a kernel is compiled once, and takes over from many threads") {
  const Runtime runtime = runtime_that("background");
  const Function function = runtime.jit("x.T");
  CHECK(compile_threads() == 0);
  CHECK(transposes(function));
  CHECK(runtime.stats().fallbacks == 1);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { CHECK(kernel_takes_over(runtime, function)); });
  }
  callers.clear();
  CHECK(runtime.stats().compiles == 1);
  CHECK(runtime.stats().plans == 1);
}

TEST_CASE("a Runtime may be dropped, and a process may fork, with compiles queued") {
  for (int round = 0; round < 4; ++round) {
    const Runtime runtime = runtime_that("background");
    std::vector<Function> functions;
    for (int width = 2; width < 8; ++width) {
      CHECK(transposes(functions.emplace_back(runtime.jit([](Expr x) { return transpose(x); })),
                       width));
    }
    if (round % 2 == 0) continue;
    const auto child = [&] { return kernel_takes_over(runtime, functions.back(), 7) ? 0 : 1; };
    CHECK(sandbox::run_child(child) == 0);
  }
}

TEST_CASE("a compile that fails in the background costs only speed") {
  static std::atomic<int> attempts = 0;
  const Runtime runtime = runtime_that("background");
  Runtime::State& state = Runtime::State::of(runtime);
  const auto refuse = [](const std::string&) -> std::shared_ptr<const cpu::LoadedObject> {
    ++attempts;
    attempts.notify_all();
    throw std::bad_alloc();
  };
  state.back_end = cpu::make_back_end(state.options, state.cache, [](CpuTarget&) {}, refuse);
  const Function function = runtime.jit("x.T");
  CHECK(transposes(function));
  attempts.wait(0);
  for (int call = 0; call < 100; ++call) CHECK(transposes(function));
  CHECK(runtime.stats().fallbacks == 101);
  CHECK(attempts == 1);
}
