#pragma once

#include <cstddef>
#include <ixjit/expr.hpp>
#include <string_view>
#include <vector>

namespace ixjit {

/// A type error unless `mask` is bool.
void require_mask(std::string_view operation, const Expr& mask);

/// An index error unless `mask` has the extents of `shape` from `first_axis` on.
void require_mask_fits(std::string_view operation, const Expr& mask, const Dims& shape,
                       std::size_t first_axis);

/// The row-major positions of the true elements of `mask`.
/// Unless the mask is a constant, this needs its count, and so a stage of the Function.
Expr true_positions(const Expr& mask);

/// `x[mask]`, for a mask of the shape of `x`, with no list of coordinates.
Expr true_elements(const Expr& x, const Expr& mask);

}  // namespace ixjit
