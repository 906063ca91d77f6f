#include <array>
#include <thread>

#include "tests/runtime/cuda/host_program.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: a warm run neither waits nor allocates, and leaves the caller's context alone") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor x = to_device(runtime, {1, 2, 3});
  const Tensor v = to_device(runtime, {2, 3, 5});
  const Plan plan = runtime.jit("index_reduce(x, [2, 0, 2], v, axis=0, reduce='mul')")
                        .plan({x.type(), v.type()}, {.in_place = {0}});
  const Tensor workspace = runtime.allocate({DType::u8, {std::int64_t(plan.workspace_bytes())}});
  const auto run = [&] {
    plan.run({x.data(), v.data()}, {x.data()},
             {.workspace = {static_cast<std::byte*>(workspace.data()), plan.workspace_bytes()}});
  };
  const auto slow_calls = [] {
    long count = 0;
    for (const char* name : {"cuStreamSynchronize", "cuCtxSynchronize", "cuMemAlloc_v2",
                             "cuMemHostAlloc", "cuMemcpyAsync", "cuModuleLoadData"}) {
      count += calls_to(name);
    }
    return count;
  };
  run();
  const long before = slow_calls();
  run();
  CHECK(slow_calls() == before);
  CHECK(to_host(runtime, x) == Integers{9, 2, 300});

  void* current = x.data();
  call_driver("cuCtxGetCurrent", &current);
  CHECK(current == nullptr);
}

TEST_CASE("cuda: a graph keeps the kernels, constants and workspace that it captured") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const HostStream another;
  const Tensor x = to_device(runtime, {1, 1, 1});
  const Tensor i = to_device(runtime, {2, 0, 2});
  const Tensor v = to_device(runtime, {5, 3, 2});
  const auto graph = stream.capture([&] {
    const Runtime brief({.device = Device::cuda()});
    brief.jit("index_reduce(x, i, v[[2, 1, 0]], axis=0, reduce='mul')")(
        {x, i, v}, {x}, {.stream = stream.handle()});
  });
  runtime.empty_pool();
  CHECK(to_host(runtime, x) == Integers{1, 1, 1});
  another.launch(graph);
  CHECK(to_host(runtime, x, another.handle()) == Integers{3, 1, 10});

  overwrite(runtime, i, {2, 0, 9});
  another.launch(graph);
  CHECK_THROWS_WITH_AS(runtime.synchronize(another.handle()), doctest::Contains("index 9"), Error);
  overwrite(runtime, i, {1, 1, 1});
  another.launch(graph);
  CHECK(to_host(runtime, x, another.handle()) == Integers{3, 30, 10});
}

TEST_CASE("cuda: a call that must wait is refused under capture, which it leaves whole") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Tensor x = to_device(runtime, {1, -1, 2});
  stream.capture([&] {
    CHECK_THROWS_WITH_AS(runtime.jit("x[x > 0]")({x}, {}, {.stream = stream.handle()}),
                         doctest::Contains("captured"), Error);
  });
}

TEST_CASE("cuda: one plan runs on many threads, each with its own stream") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Function sum = runtime.jit("index_reduce(x, i, v, axis=0, reduce='mean')");
  const std::vector<Tensor> operands = {to_device(runtime, {0, 4}), to_device(runtime, {1, 1}),
                                        to_device(runtime, {5, 9})};
  void* const per_thread = reinterpret_cast<void*>(2);
  std::array<Integers, 4> results;
  std::vector<std::jthread> threads;
  for (Integers& result : results) {
    threads.emplace_back([&] {
      for (int k = 0; k < 5; ++k) {
        result = to_host(runtime, sum(operands, {}, {.stream = per_thread})[0], per_thread);
      }
    });
  }
  threads.clear();
  for (const Integers& result : results) CHECK(result == Integers{0, 6});
}

TEST_CASE("cuda: offsets and counts past 2^32 reach the right elements") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const std::int64_t far = (std::int64_t{1} << 32) + 4096;
  const Tensor big = runtime.allocate({DType::u8, {far + 16}});
  auto* const bytes = static_cast<std::uint8_t*>(big.data());
  const auto byte_at = [&](std::int64_t offset) {
    std::uint8_t byte = 0;
    runtime.copy_bytes(&byte, bytes + offset, 1);
    return byte;
  };

  const bool is_slow = stand_in_is_ready();
  if (is_slow) call_driver<void>("stand_in_run_ends_only", std::uint64_t{20});
  runtime.jit("astype(arange(" + std::to_string(far + 16) + ") % 251, 'u8')")({}, {big});
  if (is_slow) call_driver<void>("stand_in_run_ends_only", std::uint64_t{0});
  for (const std::int64_t offset : {std::int64_t{3}, far - 1, far + 15}) {
    CHECK(byte_at(offset) == offset % 251);
  }

  const Tensor ends(bytes, {DType::i32, {2, 2}, {far / 4, 1}});
  const Tensor i = to_device(runtime, {1, 0, 1});
  runtime.jit("index_reduce(x, i, i[:, None] + 3, axis=0, reduce='mul', include_self=False)")(
      {ends, i}, {ends});
  CHECK(to_host(runtime, runtime.jit("x[i]")({ends, i})[0]) == Integers{16, 16, 3, 3, 16, 16});
  CHECK(byte_at(far + 4) == 16);

  const Tensor where = runtime.allocate({DType::i64, {3}});
  const std::array<std::int64_t, 3> positions = {far + 4, 4, far + 4};
  runtime.copy_bytes(where.data(), positions.data(), sizeof positions);
  runtime.jit("update(x, s_[i], 2, reduce='add')")({big, where}, {big});
  CHECK(byte_at(far + 4) == 20);
  runtime.jit("update(x, s_[i], 9)")({big, where}, {big});
  CHECK(byte_at(far + 4) == 9);
}

}  // namespace ixjit::tests
