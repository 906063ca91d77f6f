#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/tensor.hpp>
#include <span>

namespace ixjit {

/// Runs `task(0)` to `task(count - 1)`, in any order on any threads, and returns when all are done.
using ParallelFor =
    std::function<void(std::int64_t count, const std::function<void(std::int64_t)>& task)>;

/// What the host program lends to one call. Every field is optional.
struct Context {
  /// The `CUstream` to launch on. Null is the default stream.
  void* stream = nullptr;

  /// Memory on the call's device for intermediate values: `Plan::workspace_bytes` of it, or more.
  std::span<std::byte> workspace = {};

  /// Used in place of ixjit's threads, which then never start.
  ParallelFor parallel_for = {};

  /// Makes each result that the call was not given: row-major, of the type asked for.
  std::function<Tensor(std::size_t result, const TensorType& type)> allocate = {};

  /// Makes scratch memory on the call's device, when `workspace` is empty. It is dropped as the
  /// call returns, so on a GPU it must come from an allocator that orders reuse by `stream`.
  std::function<Tensor(std::size_t bytes)> allocate_workspace = {};

  /// Told before a compile, a wait or a large kernel, so that a binding can release its lock.
  std::function<void()> before_long_work = {};

  /// For a Plan with named extents: their values in this run, in the order of `Plan::extents`.
  std::span<const std::int64_t> extents = {};
};

}  // namespace ixjit
