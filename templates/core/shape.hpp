#pragma once

// Shape rules' arithmetic. Any extent may be `unknown`.

#include <cstddef>
#include <cstdint>
#include <ixjit/expr.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/tensor_type.hpp"

namespace ixjit {

/// Whether two extents, or shapes, could be equal.
bool agree(std::int64_t a, std::int64_t b);
bool agree(const Dims& a, const Dims& b);

/// Each is a value error past 63 bits.
std::int64_t extent_sum(std::string_view operation, std::int64_t a, std::int64_t b);
std::int64_t extent_product(std::string_view operation, std::int64_t a, std::int64_t b);
std::int64_t extent_product(std::string_view operation, const Dims& shape);

/// NumPy's broadcast of two shapes, if they have one.
std::optional<Dims> broadcast_shapes(const Dims& a, const Dims& b);

/// Whether `from` could broadcast to exactly `to`.
bool broadcasts_to(const Dims& from, const Dims& to);

/// The extents of the axes `begin..end-1`.
Dims extents_between(const Dims& shape, std::size_t begin, std::size_t end);

/// `shape` with the axes `begin..end-1` replaced by `extents`.
Dims spliced(const Dims& shape, std::size_t begin, std::size_t end, const Dims& extents);

inline Dims unknown_shape(std::size_t rank) { return Dims::filled(rank, unknown); }

/// `f32[8,64]`, for messages.
std::string type_name(const Expr& x);

/// A type error, which suggests `astype`, unless the operand called `name` has `dtype`.
void require_dtype(std::string_view operation, std::string_view name, const Expr& x, DType dtype);

/// A value error unless the gradient `g` has the shape of what the forward operation gave.
void require_gradient_shape(std::string_view operation, const Expr& g, const Dims& shape);

}  // namespace ixjit
