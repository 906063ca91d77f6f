#pragma once

// The C interface's handles, destroyed at the end of a test.

#include <doctest/doctest.h>
#include <ixjit/ixjit.h>
#include <memory>
#include <vector>

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == IXJIT_OK, doctest::String(ixjit_last_error()))

#define CHECK_FAILS(call, status, words) \
  CHECK((call) == (status));             \
  CHECK(doctest::String(ixjit_last_error()) == doctest::Contains(words))

namespace owned {

inline std::shared_ptr<ixjit_runtime> runtime(const ixjit_runtime_options* options = nullptr) {
  ixjit_runtime* made = nullptr;
  REQUIRE_OK(ixjit_runtime_create(options, &made));
  return {made, ixjit_runtime_destroy};
}

inline std::shared_ptr<ixjit_function> function(
    const char* text, const std::shared_ptr<ixjit_runtime>& owner = runtime(),
    const ixjit_function_options* options = nullptr) {
  ixjit_function* made = nullptr;
  REQUIRE_OK(ixjit_function_create(owner.get(), text, options, &made));
  return {made, ixjit_function_destroy};
}

/// Its function and runtime are destroyed first.
inline std::shared_ptr<ixjit_plan> plan(const char* text, const std::vector<DLTensor>& inputs,
                                        const ixjit_plan_options* options = nullptr) {
  ixjit_plan* made = nullptr;
  REQUIRE_OK(ixjit_plan_create(function(text).get(), inputs.data(), inputs.size(), options, &made));
  return {made, ixjit_plan_destroy};
}

/// A row-major i32 tensor on the CPU, with its shape.
struct Int32Tensor : DLTensor {
  Int32Tensor(void* memory, std::vector<std::int64_t> axes)
      : DLTensor{memory, {kDLCPU, 0}, static_cast<int>(axes.size()), {kDLInt, 32, 1}},
        extents(std::move(axes)) {
    shape = extents.data();
  }
  Int32Tensor(std::vector<std::int32_t>& values)
      : Int32Tensor(values.data(), {std::ssize(values)}) {}
  Int32Tensor(const Int32Tensor&) = delete;

  std::vector<std::int64_t> extents;
};

}  // namespace owned
