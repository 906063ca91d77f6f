// What a call does with host operands on a GPU. The CPU's kernels play the device.

#include <set>

#include "runtime/runtime_state.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

/// Memory is the device's, unless it is listed as pageable.
struct PretendDevice final : BackEnd {
  std::shared_ptr<BackEnd> cpu;
  std::set<const void*> pageable;
  int waits = 0;

  std::shared_ptr<const Executable> compile(const Request& request) override {
    return cpu->compile(request);
  }
  std::size_t useful_alignment() const override { return 16; }
  std::shared_ptr<void> allocate(std::size_t bytes, void* stream) override {
    return cpu->allocate(bytes, stream);
  }
  void empty_pool() override {}
  Place locate(const Tensor& operand) const override {
    return pageable.contains(operand.data()) ? Place::host : Place::device;
  }
  void copy_bytes(void* destination, const void* source, std::size_t bytes, void* stream,
                  std::string_view why) override {
    ++waits;
    cpu->copy_bytes(destination, source, bytes, stream, why);
  }
  void synchronize(void* /*stream*/) override { ++waits; }
};

struct OnPretendDevice {
  OnPretendDevice() {
    Runtime::State& state = Runtime::State::of(runtime);
    device->cpu = std::exchange(state.back_end, device);
    device->pageable = {on_host.data()};
    state.options.device = Device::cuda();
  }

  Runtime runtime;
  std::shared_ptr<PretendDevice> device = std::make_shared<PretendDevice>();
  Ints x = counting(4);
  Ints on_host{1, 3};
};

}  // namespace

TEST_CASE_FIXTURE(OnPretendDevice,
                  "a warm call does not wait for settings and values on the host") {
  const Function padded = runtime.jit("pad(x[n:], [[0, n + 1]], value=n)");
  CHECK(ints_of(padded({view(x), view(on_host, {})})[0]) == Ints{1, 2, 3, 1, 1});
  const Function shaped = runtime.jit("reshape(x[:3], shape)");
  CHECK(shaped({view(x), view(on_host)})[0].shape() == Dims{1, 3});
  device->waits = 0;
  padded({view(x), view(on_host, {})});
  shaped({view(x), view(on_host)});
  CHECK(device->waits == 0);
  on_host[0] = 2;
  CHECK(ints_of(padded({view(x), view(on_host, {})})[0]) == Ints{2, 3, 2, 2, 2});
}

TEST_CASE_FIXTURE(OnPretendDevice, "a value on the host that changes needs no new plan") {
  const Function shifted = runtime.jit("roll(x, n) + n");
  for (std::int32_t n = -40; n < 40; ++n) {
    on_host[0] = n;
    CHECK(ints_of(shifted({view(x), view(on_host, {})})[0])[0] == (-n & 3) + n);
  }
  CHECK(runtime.stats().plans <= 4);
  CHECK(device->waits == 0);
}

TEST_CASE_FIXTURE(
    OnPretendDevice,
    "a setting on the device is fetched, and one computed from the host is uploaded") {
  CHECK(runtime.jit("reshape(x[:3], shape)")({view(x), view(x, {2}, {-2}, 3)})[0].shape() ==
        Dims{3, 1});
  CHECK(device->waits == 1);
  CHECK(ints_of(runtime.jit("x[b[0]:b[1]]")({view(x), view(on_host)})[0]) == Ints{1, 2});
}

TEST_CASE_FIXTURE(OnPretendDevice, "pageable data that a kernel would touch is refused") {
  CHECK_REFUSED(runtime.jit("x[i]")({view(x), view(on_host)}), "operand i is in pageable");
  CHECK_REFUSED(runtime.jit("x[:2]")({view(x)}, {view(on_host)}), "out 0 is in host memory");
}

TEST_CASE_FIXTURE(OnPretendDevice, "alignment joins the signature, up to what is useful") {
  const Tensor block = runtime.allocate({DType::i32, {64}});
  const Function same = runtime.jit("copy(x)");
  for (const int offset : {0, 4, 8, 1, 3, 2}) {
    same({Tensor(static_cast<std::int32_t*>(block.data()) + offset, {DType::i32, {8}})});
  }
  CHECK(runtime.stats().plans == 3);
}
