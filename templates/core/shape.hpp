#pragma once

// Shape rules' arithmetic. Any extent may be `unknown`, or vary; one that varies is not negative.

#include <cstddef>
#include <ixjit/expr.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/tensor_type.hpp"
#include "templates/core/node.hpp"

namespace ixjit {

/// Whether two extents, or shapes, could be equal.
bool agree(Size a, Size b);
bool agree(const Shape& a, const Shape& b);

/// Of two extents that agree, the one that says more: a known one, and better a fixed one.
Size plainer(Size a, Size b);

/// Each is a value error past 63 bits.
Size extent_sum(std::string_view operation, Size a, Size b);
Size extent_product(std::string_view operation, Size a, Size b);
Size extent_product(std::string_view operation, const Shape& shape);

/// NumPy's broadcast of two shapes, if they have one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// Whether `from` could broadcast to exactly `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

/// Of an extent that broadcasts to `to`: whether its one element is read all along that axis.
bool is_stretched(Size from, Size to);

/// `from`, whose axes line up with those of `to` from `first` on, with a fixed 1 on each that is
/// stretched.
Shape as_broadcast(Shape from, const Shape& to, std::size_t first);
inline Shape as_broadcast(const Shape& from, const Shape& to) {
  return as_broadcast(from, to, to.size() - from.size());
}

/// The extents of the axes `begin..end-1`.
Shape extents_between(const Shape& shape, std::size_t begin, std::size_t end);

/// `shape` with the axes `begin..end-1` replaced by `extents`.
Shape spliced(const Shape& shape, std::size_t begin, std::size_t end, const Shape& extents);

inline Shape unknown_shape(std::size_t rank) { return Shape::filled(rank, unknown); }

/// `f32[8,64]`, for messages.
std::string type_name(const Expr& x);

/// A type error, which suggests `astype`, unless the operand called `name` has `dtype`.
void require_dtype(std::string_view operation, std::string_view name, const Expr& x, DType dtype);

/// A value error unless the gradient `g` has the shape of what the forward operation gave.
void require_gradient_shape(std::string_view operation, const Expr& g, const Shape& shape);

}  // namespace ixjit
