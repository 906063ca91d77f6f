#pragma once

#include <functional>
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

/// How a traced function nested what it returned, for bindings that hand back lists and tuples.
struct Nesting {
  Argument::Kind kind = Argument::Kind::tensor;  ///< tensor, none, list or tuple
  std::vector<Nesting> items = {};
};

/// A call's tensors, depth first, with their nesting.
struct Results {
  std::vector<Tensor> tensors;
  std::shared_ptr<const Nesting> nesting;
};

/// Runs a call again on bare pointers, which it does not check.
using Rerun = std::function<void(const void* const* inputs, void* const* results, const Context&)>;

/// An expression over named operands, of any shapes, strides and dtypes. It plans once for each
/// new signature. Copies share those plans, and any number of threads may call it.
class IXJIT_API Function {
 public:
  struct State;
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Runs it. Results are fresh, row-major and 64-byte aligned, unless `out` gives them all.
  /// `out` may overlap the inputs: the result is as if they were read first.
  std::vector<Tensor> operator()(List<Tensor> inputs, List<Tensor> out = {},
                                 const Context& context = {}) const {
    return call(inputs, out, context).tensors;
  }

  /// The same, and tells how the results were nested.
  Results call(List<Tensor> inputs, List<Tensor> out = {}, const Context& context = {}) const;

  /// What a CPU call on inputs of these types ran, with fresh results, for a binding that matches
  /// types by itself. Empty if there was no such call, or a shape depends on data. It never
  /// compiles.
  Rerun rerun(List<Tensor> inputs) const;

  /// Compiles for these types, with every inner extent and stride baked into the code.
  /// A value error when a shape depends on a tensor's data.
  Plan plan(List<TensorType> inputs, const PlanOptions& options = {}) const;

  /// The plan for operands with the types, overlaps and alignment of these. It reads no data.
  Plan plan_like(List<Tensor> inputs, List<Tensor> out = {}) const;

  /// The results' types, without compiling. Extents may be `unknown`, both ways.
  std::vector<TensorType> infer(List<TensorType> inputs) const;

  /// The operands' names, in order: those of the text form, or of `JitOptions::operands`.
  const std::vector<std::string>& operands() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace ixjit
