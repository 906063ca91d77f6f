#pragma once

// From a mask to the elements that it picks.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "templates/core/selection.hpp"

namespace ixjit {

/// The first `length` true elements of a mask. The mask has a rank and elements.
struct Compaction {
  Expr mask;
  Expr table;
  Size length;
  bool may_fall_short;  ///< there may be fewer true ones than `length`

  Expr count() const;
  Expr is_present() const;

  /// Those of `x`, which has the mask's shape. Past the count they are unspecified.
  Expr elements(const Expr& x) const;

  /// The rows that they pick of a tensor whose `shape` starts with the mask's.
  Selection rows(std::string_view operation, const Shape& shape) const;
};

/// A type error unless `mask` is bool.
void require_mask(std::string_view operation, const Expr& mask);

/// An index error unless `mask` has the extents of `shape` from `first_axis` on.
void require_mask_fits(std::string_view operation, const Expr& mask, const Shape& shape,
                       std::size_t first_axis);

/// The row-major positions of the true elements of `mask`.
/// Unless the mask is a constant, this needs its count, and so a stage of the Function.
Expr true_positions(const Expr& mask);

/// `x[mask]` for each of `xs`, which have the mask's shape, with no list of coordinates.
std::vector<Expr> all_true_of(const Expr& mask, const std::vector<Expr>& xs);

/// `nonzero` of a constant mask, given as its row-major `flags`.
std::vector<Expr> constant_coordinates(const Dims& shape, const std::vector<std::int64_t>& flags);

}  // namespace ixjit
