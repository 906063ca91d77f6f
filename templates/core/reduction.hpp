#pragma once

// Reductions over whole axes, as Folds.

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

/// `x` reduced over `axes`, in its own dtype. A minimum or maximum must have elements to choose
/// from.
Expr reduced(std::string_view operation, const Expr& x, const std::vector<std::size_t>& axes,
             Reduce reduce, bool keeps_axes);

/// The running sums along an axis, in the dtype of `x`.
Expr running_sums(const Expr& x, std::size_t axis, bool include_initial);

/// For `steps` steps, each of which takes `width` elements. `is_contiguous` says that neighbouring
/// steps are neighbours in memory.
Grouping grouping_for(Reduce reduce, DType dtype, Size steps, Size width, bool is_contiguous);

/// The gradient for `x` of its minima or maxima. Ties share it evenly. `spread` gives each element
/// what its total has, and `total` adds elements up as the reduction did.
Expr gradient_of_extremes(const Expr& x, const Expr& result, const Expr& g,
                          const std::function<Expr(const Expr&)>& spread,
                          const std::function<Expr(const Expr&)>& total);

}  // namespace ixjit
