#pragma once

// What a program that uses CUDA itself would have around its calls.

#include <cstdint>
#include <doctest/doctest.h>
#include <ixjit/ixjit.hpp>
#include <vector>

#include "tests/stand_in/gpu.hpp"

namespace ixjit::tests {

using Integers = std::vector<std::int32_t>;

/// A stream of device 0, whose context is current while it lives.
class HostStream {
 public:
  HostStream() {
    void* context = nullptr;
    REQUIRE(call_driver("cuInit", 0U) == 0);
    REQUIRE(call_driver("cuDevicePrimaryCtxRetain", &context, 0) == 0);
    REQUIRE(call_driver("cuCtxPushCurrent_v2", context) == 0);
    REQUIRE(call_driver("cuStreamCreate", &handle_, 1U) == 0);
  }
  HostStream(const HostStream&) = delete;
  HostStream& operator=(const HostStream&) = delete;
  ~HostStream() {
    void* context = nullptr;
    call_driver("cuStreamDestroy_v2", handle_);
    call_driver("cuCtxPopCurrent_v2", &context);
  }

  void* handle() const { return handle_; }
  void wait() const { REQUIRE(call_driver("cuStreamSynchronize", handle_) == 0); }

  /// Captures what `work` launches, and gives a graph that is ready to launch.
  template <class Work>
  std::shared_ptr<void> capture(const Work& work) const {
    void* graph = nullptr;
    void* instance = nullptr;
    REQUIRE(call_driver("cuStreamBeginCapture_v2", handle_, 0) == 0);
    work();
    REQUIRE(call_driver("cuStreamEndCapture", handle_, &graph) == 0);
    REQUIRE(call_driver("cuGraphInstantiateWithFlags", &instance, graph, 0ULL) == 0);
    call_driver("cuGraphDestroy", graph);
    return {instance, [](void* done) { call_driver("cuGraphExecDestroy", done); }};
  }

  void launch(const std::shared_ptr<void>& graph) const {
    REQUIRE(call_driver("cuGraphLaunch", graph.get(), handle_) == 0);
  }

 private:
  void* handle_ = nullptr;
};

inline void overwrite(const Runtime& runtime, const Tensor& tensor, const Integers& values) {
  runtime.copy_bytes(tensor.data(), values.data(), values.size() * sizeof values[0]);
}

inline Tensor to_device(const Runtime& runtime, const Integers& values) {
  const Tensor tensor = runtime.allocate({DType::i32, {std::ssize(values)}});
  overwrite(runtime, tensor, values);
  return tensor;
}

inline Integers to_host(const Runtime& runtime, const Tensor& tensor, void* stream = nullptr) {
  Integers values(element_count(tensor.shape()));
  runtime.copy_bytes(values.data(), tensor.data(), values.size() * sizeof values[0], stream);
  return values;
}

}  // namespace ixjit::tests
