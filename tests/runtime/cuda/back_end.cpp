#include <ixjit/internal/cache.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/cuda/host_program.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: pinned inputs are read in place, and pageable ones are refused") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream context;
  const Function take = runtime.jit("x[i]");
  const Tensor x = to_device(runtime, {10, 11, 12});

  std::int32_t* pinned = nullptr;
  REQUIRE(call_driver("cuMemHostAlloc", &pinned, sizeof *pinned, 2U) == 0);
  *pinned = 2;
  CHECK(to_host(runtime, take({x, Tensor(pinned, {DType::i32, {1}})})[0]) == Integers{12});
  call_driver("cuMemFreeHost", pinned);

  Integers pageable = {1, 2};
  CHECK_THROWS_WITH_AS(take({x, Tensor(pageable.data(), {DType::i32, {2}})}),
                       doctest::Contains("host"), Error);
}

TEST_CASE("cuda: an operand at an odd address does not narrow the accesses to the others") {
  if (!gpu_is_ready()) return;
  const sandbox::Folder folder;
  const RuntimeOptions options{
      .device = Device::cuda(), .cache_dir = folder.path(), .cache_size = 1 << 20};
  const Runtime runtime(options);
  const Tensor x = to_device(runtime, Integers(8192, 7));
  const Tensor flags = to_device(runtime, {0x100});
  const Tensor second_flag(static_cast<char*>(flags.data()) + 1, {DType::boolean, {1}});
  CHECK(to_host(runtime, runtime.jit("where(m, x, 0)")({second_flag, x})[0]) == Integers(8192, 7));
  CHECK(Cache(options).find("").spec.find("words of up to 16") != std::string::npos);
}

TEST_CASE("cuda: each device has its own kernels, and refuses the other's memory") {
  if (!stand_in_is_ready()) return;
  const Runtime first({.device = Device::cuda(0)});
  const Runtime second({.device = Device::cuda(1)});
  const HostStream context_of_the_first;
  const Tensor there = to_device(second, {1, 2, 3});
  CHECK(to_host(second, second.jit("flip(x)")({there})[0]) == Integers{3, 2, 1});
  CHECK_THROWS_WITH_AS(first.jit("flip(x)")({there}),
                       doctest::Contains("is on cuda:1, but the call is on cuda:0"), Error);
  CHECK_THROWS_WITH_AS(Runtime({.device = Device::cuda(2)}),
                       doctest::Contains("there is no cuda:2"), Error);
}

TEST_CASE("cuda: a forked child gets an error, not a hang") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Function flip = runtime.jit("flip(x)");
  const Tensor x = to_device(runtime, {1, 2});
  flip({x});
  const pid_t child = fork();
  if (child == 0) {
    try {
      flip({x});
    } catch (const Error& error) {
      _exit(std::string_view(error.what()).find("forked") == std::string_view::npos ? 2 : 0);
    }
    _exit(1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(to_host(runtime, flip({x})[0]) == Integers{2, 1});
}

TEST_CASE("cuda: a cache warmed for an architecture, with no driver, serves the device") {
  if (!stand_in_is_ready()) return;
  const sandbox::Folder folder;
  RuntimeOptions options{
      .device = Device::cuda(), .cache_dir = folder.path(), .cache_size = 1 << 20, .arch = "sm_90"};
  const long before = calls_to("cuCtxGetCurrent") + calls_to("cuDeviceGetCount");
  const Plan plan = Runtime(options).jit("flip(x)").plan({{DType::i32, {2}}});
  CHECK(plan.explain("ptx").find(".target sm_90") != std::string::npos);
  CHECK_THROWS_WITH_AS(plan.explain("llvm"), doctest::Contains("cuda and ptx"), Error);
  CHECK(calls_to("cuCtxGetCurrent") + calls_to("cuDeviceGetCount") == before);

  options.arch.reset();
  const Runtime runtime(options);
  CHECK(to_host(runtime, runtime.jit("flip(x)")({to_device(runtime, {1, 2})})[0]) ==
        Integers{2, 1});
  CHECK(runtime.stats().compiles == 0);
  CHECK(runtime.stats().disk_hits == 1);
}

TEST_CASE("cuda: dropped kernels are unloaded, but only after their launches") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor x = to_device(runtime, {1, 2});
  const long unloaded = calls_to("cuModuleUnload");
  for (int k = 0; k < 301; ++k) Runtime({.device = Device::cuda()}).jit("x + 1")({x}, {x});
  CHECK(calls_to("cuModuleUnload") > unloaded);
  CHECK(to_host(runtime, x) == Integers{302, 303});
}

TEST_CASE("cuda: a dropped block is reused on its own stream alone, and no memory is an error") {
  if (!gpu_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const HostStream stream;
  const Function flip = runtime.jit("flip(x)");
  const Tensor x = to_device(runtime, {1, 2});
  const Context context{.stream = stream.handle()};
  void* const first = flip({x}, {}, context)[0].data();
  CHECK(flip({x})[0].data() != first);
  CHECK(flip({x}, {}, context)[0].data() == first);
  stream.wait();
  CHECK_THROWS_WITH_AS(runtime.allocate({DType::u8, {std::int64_t{1} << 50}}),
                       doctest::Contains("has no room"), Error);
}

}  // namespace ixjit::tests
