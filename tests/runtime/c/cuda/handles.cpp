#include "tests/runtime/c/owned.hpp"
#include "tests/runtime/cuda/host_program.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: a call from C runs on the context's stream, where a bad index is raised") {
  if (!gpu_is_ready()) return;
  const Runtime memory({.device = Device::cuda()});
  const HostStream stream;
  const Tensor x = to_device(memory, {10, 11, 12});
  const Tensor i = to_device(memory, {2, 0});
  Tensor result = to_device(memory, {0, 0});
  const owned::Int32Tensor x_view(x.data(), {3}), i_view(i.data(), {2});
  std::vector<DLTensor> inputs{x_view, i_view};
  for (DLTensor& input : inputs) input.device = {kDLCUDA, 0};

  const ixjit_runtime_options options{.size = sizeof options, .device = {kDLCUDA, 0}};
  const auto runtime = owned::runtime(&options);
  const auto function = owned::function("x[i]", runtime);
  const ixjit_context context{
      .size = sizeof context,
      .user = &result,
      .stream = stream.handle(),
      .allocate_result = [](void* user, std::size_t, const DLTensor* type, std::size_t) {
        CHECK(type->device.device_type == kDLCUDA);
        return static_cast<Tensor*>(user)->data();
      }};
  REQUIRE_OK(ixjit_function_call(function.get(), inputs.data(), 2, nullptr, 0, &context));
  REQUIRE_OK(ixjit_runtime_synchronize(runtime.get(), stream.handle()));
  CHECK(to_host(memory, result) == Integers{12, 10});

  overwrite(memory, i, {0, 3});
  REQUIRE_OK(ixjit_function_call(function.get(), inputs.data(), 2, nullptr, 0, &context));
  CHECK_FAILS(ixjit_runtime_synchronize(runtime.get(), stream.handle()), IXJIT_INDEX_ERROR,
              "index 3");
}

}  // namespace ixjit::tests
