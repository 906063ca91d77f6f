#include <array>

#include "tests/codegen/cuda/replays.hpp"
#include "tests/runtime/cuda/host_program.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: a bad index is raised once, on its own stream, and the device goes on working") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Tensor x = to_device(runtime, {10, 11, 12});
  const Tensor bad = to_device(runtime, {0, 7});
  const Tensor good = to_device(runtime, {2, -3});

  runtime.jit("take(x, i, axis=0)")({x, bad}, {}, {.stream = stream.handle()});  // its plan is gone
  const Tensor later = runtime.jit("x[i]")({x, good})[0];
  stream.wait();
  CHECK(to_host(runtime, later) == Integers{12, 10});

  try {
    runtime.synchronize(stream.handle());
    FAIL("no error");
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::index);
    CHECK(doctest::String(error.what()) == doctest::Contains("index 7 at i[1]"));
    CHECK(doctest::String(error.what()) == doctest::Contains("take(x, i, axis=0)"));
  }
  CHECK_NOTHROW(runtime.synchronize(stream.handle()));
}

TEST_CASE("cuda: a later call raises a bad index, and launches nothing") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Context context{.stream = stream.handle()};
  const Tensor x = to_device(runtime, {10, 11, 12});
  const Tensor out = to_device(runtime, {0, 0, 0});
  const Function copy = runtime.jit("copy(x)");

  runtime.jit("x[i]")({x, to_device(runtime, Integers(1000, -4))}, {}, context);
  stream.wait();
  CHECK_THROWS_WITH_AS(copy({x}, {out}, context), doctest::Contains("index -4"), Error);
  CHECK(to_host(runtime, out, stream.handle()) == Integers{0, 0, 0});
  copy({x}, {out}, context);
  CHECK(to_host(runtime, out, stream.handle()) == Integers{10, 11, 12});
}

TEST_CASE("cuda: a bad index stops the rest of its own run, and no other") {
  if (!stand_in_is_ready()) return;  // a GPU may finish the first call before the second begins
  const Runtime runtime({.device = Device::cuda()});
  for (const std::string options :
       {"reduce='assign'", "reduce='add'", "reduce='mul'", "unique=True"}) {
    INFO(options);
    const Function scatter = runtime.jit("index_reduce(x, i, v, axis=0, " + options + ")");
    const Tensor spoiled = to_device(runtime, {1, 1, 1});
    const Tensor sound = to_device(runtime, {1, 1, 1});
    const Tensor bad = to_device(runtime, {0, 3});
    const Tensor good = to_device(runtime, {0, 2});
    const Tensor v = to_device(runtime, {5, 6});
    scatter({spoiled, bad, v}, {spoiled});
    scatter({sound, good, v}, {sound});
    CHECK_THROWS_AS(runtime.synchronize(), Error);
    CHECK(to_host(runtime, spoiled) == Integers{1, 1, 1});
    CHECK(to_host(runtime, sound) ==
          (options == "reduce='add'" ? Integers{6, 1, 7} : Integers{5, 1, 6}));
  }
}

TEST_CASE("cuda: a bad index is described with the numbers of its own call, or of its graph") {
  if (!stand_in_is_ready()) return;  // a GPU may finish the first call before the second begins
  const Runtime& runtime = replaying_gpu();
  const HostStream stream;
  const Replayed plan(RowScatter{DType::u32, {Reduce::amax}}, {9, 2, 1});
  const Tensor i = to_device(runtime, {0, 6});
  const Tensor x = to_device(runtime, Integers(9));
  const std::array<const void*, 2> inputs = {i.data(), i.data()};
  const auto call = [&](std::int64_t rows) {
    plan.launch({rows, 2, 1}, inputs.data(), x.data(), stream.handle());
  };
  for (const std::int64_t rows : {8, 5, 7}) call(rows);
  CHECK_THROWS_WITH_AS(runtime.synchronize(stream.handle()), doctest::Contains("index 6 at 1 of 5"),
                       Error);

  const auto graph = stream.capture([&] { call(4); });
  call(9);
  stream.launch(graph);
  CHECK_THROWS_WITH_AS(runtime.synchronize(stream.handle()), doctest::Contains("index 6 at 1 of 4"),
                       Error);
}

}  // namespace ixjit::tests
