#pragma once

#include <utility>

#include "tests/reference/selection.hpp"

namespace reference {

enum class Reduce : std::uint8_t { assign, add, mul, mean, amin, amax };

/// `x`, with element `k` of `values` applied at position `k` of the selection.
struct Scatter {
  const Array& x;
  const Selection& selection;
  const Array& values;
  Reduce reduce = Reduce::assign;
  bool include_self = true;

  /// Applies the updates one by one.
  Array result() const;

  /// Whether some element is hit twice.
  bool collides() const;

  /// Whether grouping the float sums or products in another way might change their rounding.
  bool depends_on_grouping() const;

  /// The `f64` gradients of a real `x` and of `values`, given that of the result.
  std::pair<Array, Array> gradients(const Array& g) const;
};

/// The gradient of a gather: zeros of `shape`, with `g` added where it read.
Array gather_gradient(const Array& g, const Shape& shape, const Selection& selection);

}  // namespace reference
