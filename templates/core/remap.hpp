#pragma once

// Moves that are one map from the result's coordinates to the operand's.

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "templates/core/node.hpp"

namespace ixjit {

using CoordinateMap = std::function<Coordinates(Graph& graph, const Coordinates& at)>;

/// A move: its element `at` is element `map(at)` of a tensor with the shape `source`.
struct Remap {
  Shape source;
  CoordinateMap map;
};

/// What `expr` does to its operand, if it is a `remap` or a `viewed`.
std::optional<Remap> remap_of(const Expr& expr);

/// A new loop variable an axis, to learn what a map does. The shape may have elements.
Coordinates all_of_shape(Graph& graph, const Shape& shape);

/// The row-major position of `at`.
Term position_in(Graph& graph, const Shape& shape, const Coordinates& at);

/// `x[source(at)]` for each `at` in `shape`. The map reaches every element of `x`, if any.
/// Given no gradient, it has the general one: `g` added back to where it was read.
Expr remap(std::string_view operation, const Expr& x, const Shape& shape, CoordinateMap source,
           Gradient gradient = {});

/// Where a tensor of `shape` is read when its axes line up with `at` from `first` on, and its
/// extents of 1 broadcast. The shape is `as_broadcast`.
Coordinates broadcast_coordinates(Graph& graph, const Shape& shape, const Coordinates& at,
                                  std::size_t first);

/// `x` broadcast to `shape`, which it is known to allow.
Expr expand(const Expr& x, const Shape& shape);

/// The gradient of `expand`: `g` summed over the axes along which `shape` was broadcast.
Expr sum_to(const Expr& g, const Shape& shape);

/// `x` in a shape with as many elements, and in one of rank 1.
Expr reshaped(const Expr& x, const Shape& shape);
/// `from` is the shape of `x`, perhaps more plainly put.
Expr reshaped(const Expr& x, const Shape& shape, const Shape& from);
Expr flattened(const Expr& x);

}  // namespace ixjit
