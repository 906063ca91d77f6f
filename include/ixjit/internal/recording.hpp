#pragma once

// Expressions that outlive their trace, for a binding to a framework's autograd. Not installed.

#include <cstddef>
#include <ixjit/expr.hpp>
#include <span>
#include <vector>

namespace ixjit {
inline namespace internal {

struct BackwardPass;

/// What a trace computed from its inputs. A backward pass is derived from this, so it follows the
/// expression that ran, with the settings and counts that it had.
class IXJIT_API Recording {
 public:
  Recording(std::vector<Expr> inputs, std::vector<Expr> results);

  /// The results again, in the current trace, from inputs of the same dtypes and shapes.
  std::vector<Expr> replay(std::span<const Expr> inputs) const;

  /// Zeros of that input's type, in the current trace.
  Expr zeros_for(std::size_t input) const;

  /// Inputs or results, by their numbers in rising order.
  using Places = std::vector<std::size_t>;

  /// The results from which a gradient flows to an input that is `wanted`.
  Places differentiable(const Places& wanted) const;

  /// The inputs among `wanted` to which one flows from that result.
  Places sources(std::size_t result, const Places& wanted) const;

  /// The results among `others` that this one's gradient flows through, inputs and its twins aside.
  Places feeders(std::size_t result, const Places& others) const;

  /// The same, but those results are taken as given: they are its last inputs.
  Recording starting_from(const Places& results) const;
  std::size_t input_count() const { return inputs_.size(); }

  /// From the gradients of the results that are `seeded`, of which there is at least one.
  BackwardPass backward(const Places& wanted, const Places& seeded) const;

  /// The memory that it keeps, roughly.
  std::size_t bytes() const;

 private:
  std::vector<Expr> inputs_;
  std::vector<Expr> results_;
};

/// Its inputs are each seed, and then the forward inputs that it `reads`. It has a result for each
/// forward input that it `reaches`.
struct BackwardPass {
  Recording recording;
  Recording::Places reads;
  Recording::Places reaches;
};

/// `value`, but with the gradient of `original`, which has its dtype and shape.
IXJIT_API Expr differentiated_as(const Expr& value, const Expr& original);

/// It tells each value of a trace from the others, also from one that has the same elements.
IXJIT_API const void* address_of(const Expr& value);

/// A tensor of these row-major bytes, which the plan keeps.
IXJIT_API Expr constant_of(DType dtype, const Dims& shape, std::span<const std::byte> bytes);

}  // namespace internal
}  // namespace ixjit
