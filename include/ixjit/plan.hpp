#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/context.hpp>
#include <ixjit/export.hpp>
#include <ixjit/list.hpp>
#include <ixjit/tensor.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ixjit {

/// The values that a named extent may take, both ends included.
struct ExtentRange {
  std::string name;
  std::int64_t least = 1;
  std::int64_t most = INT32_MAX;
};

/// The terms of a Plan, beyond its inputs' types.
struct PlanOptions {
  /// The results' layouts. By default they are row-major, or that of the input which they are.
  std::vector<TensorType> results = {};

  /// For each result, the input that it is, if any. Other results may overlap no operand.
  std::vector<std::optional<std::size_t>> in_place = {};

  /// What every pointer is a multiple of. By default 1 on the CPU and 16 on CUDA.
  std::size_t alignment = 0;

  /// The ranges of the types' named extents. One that is left out is 1 to 2^31 - 1.
  std::vector<ExtentRange> extents = {};
};

/// A Function fixed to operand types, whose extents are numbers or names. It is immutable; many
/// threads may run it at once.
class IXJIT_API Plan {
 public:
  /// Opaque. A Plan comes from `Function::plan`.
  struct State;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Runs on bare pointers, and refuses those that break the plan's terms.
  /// Given its workspace, it takes no lock and allocates nothing. It never compiles.
  void run(List<const void*> inputs, List<void*> results, const Context& context = {}) const;

  /// Its named extents, in order of first appearance. A run's `Context::extents` gives their
  /// values.
  const std::vector<ExtentRange>& extents() const;

  /// The types that it was made for. A result's extent that changes is a name if it always equals
  /// one, and else `unknown`.
  const std::vector<TensorType>& inputs() const;
  const std::vector<TensorType>& results() const;

  /// The most launches in a run, index checks and grouping aside.
  std::size_t kernels() const;

  /// Scratch memory that is enough for any run.
  std::size_t workspace_bytes() const;

  /// What one run takes.
  struct Operands {
    std::vector<TensorType> inputs;
    std::vector<TensorType> results;
    std::size_t workspace_bytes = 0;
  };

  /// For these values of its named extents. A value error outside their ranges.
  Operands at(List<std::int64_t> extents) const;

  /// One stage of the compiler as text: "transfer", "schedule", then "llvm" or "asm" on the CPU,
  /// and "cuda" or "ptx" on a GPU. By default the first two. It is for people to read.
  std::string explain(std::string_view stage = {}) const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace ixjit
