#include "tests/runtime/cuda/host_program.hpp"

namespace ixjit::tests {
namespace {

/// One index in pinned memory. When it is dropped, its allocator gives it to one who writes there.
Tensor pinned_index(std::int32_t index, bool& dropped) {
  std::int32_t* data = nullptr;
  REQUIRE(call_driver("cuMemHostAlloc", &data, sizeof *data, 2U) == 0);
  *data = index;
  const auto hand_out_again = [&dropped](std::int32_t* memory) {
    *memory = 0;
    dropped = true;
  };
  return {data, {DType::i32, {1}}, {}, std::shared_ptr<void>(data, hand_out_again)};
}

}  // namespace

TEST_CASE("cuda: a dropped operand is kept until its stream has passed, and no longer") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Function take = runtime.jit("x[i]");
  const Tensor x = to_device(runtime, {10, 11, 12});
  bool dropped = false;
  const Tensor found = take({x, pinned_index(2, dropped)}, {}, {.stream = stream.handle()})[0];
  runtime.synchronize();
  CHECK(!dropped);
  stream.wait();
  runtime.jit("flip(x)")({x});
  CHECK(dropped);
  CHECK(to_host(runtime, found) == Integers{12});
}

TEST_CASE("cuda: a pooled operand is not reused while another stream reads it") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Function flip = runtime.jit("flip(x)");
  const Tensor flipped = flip({to_device(runtime, {1, 2})}, {}, {.stream = stream.handle()})[0];
  to_device(runtime, {8, 9});
  CHECK(to_host(runtime, flipped, stream.handle()) == Integers{2, 1});

  const long events = calls_to("cuEventRecord");
  flip({flipped}, {}, {.stream = stream.handle()});
  CHECK(calls_to("cuEventRecord") == events);  // its own stream orders it
}

TEST_CASE("cuda: a graph keeps the operands that it captured") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Tensor x = to_device(runtime, {10, 11, 12});
  const Tensor found = to_device(runtime, {0});
  bool dropped = false;
  Tensor index = pinned_index(1, dropped);
  std::shared_ptr<void> graph = stream.capture(
      [&] { runtime.jit("x[i]")({x, index}, {found}, {.stream = stream.handle()}); });
  index = {};
  stream.launch(graph);
  CHECK(to_host(runtime, found, stream.handle()) == Integers{11});
  CHECK(!dropped);
  graph.reset();
  runtime.synchronize();
  CHECK(dropped);
}

}  // namespace ixjit::tests
