#pragma once

#include <ixjit/context.hpp>
#include <ixjit/expr.hpp>
#include <ixjit/list.hpp>
#include <ixjit/plan.hpp>
#include <ixjit/tensor.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ixjit {

/// An expression over named operands, of any shapes, strides and dtypes. It plans once for each
/// new signature. Copies share those plans, and any number of threads may call it.
class IXJIT_API Function {
 public:
  /// Opaque. A Function comes from `Runtime::jit`.
  struct State;
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Runs it. Results are fresh, row-major and 64-byte aligned, unless `out` gives them all.
  /// `out` may overlap the inputs: the result is as if they were read first.
  std::vector<Tensor> operator()(List<Tensor> inputs, List<Tensor> out = {},
                                 const Context& context = {}) const;

  /// Compiles for these types, with every inner extent and stride baked into the code unless it is
  /// named. After that, calls within the ranges of the names compile nothing either.
  /// A value error when a shape depends on a tensor's data.
  Plan plan(List<TensorType> inputs, const PlanOptions& options = {}) const;

  /// The results' types, without compiling. An input's extent may be `unknown` or named. Each
  /// that depends on such a one, or on data, is `unknown`.
  std::vector<TensorType> infer(List<TensorType> inputs) const;

  /// The operands' names, in order: those of the text form, or of `JitOptions::operands`.
  const std::vector<std::string>& operands() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace ixjit
