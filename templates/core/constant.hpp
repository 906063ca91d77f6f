#pragma once

// Tensors whose data comes with the expression.

#include <cstdint>
#include <ixjit/expr.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

/// One element everywhere; zeros by default.
Expr uniform(DType dtype, const Shape& shape, SizedBits bits = {});

/// `operand` as a tensor of `dtype`: a number takes it, and a tensor must have it.
Expr tensor_like(std::string_view operation, std::string_view name, const Operand& operand,
                 DType dtype);

/// The same for a `fill` or a `value`, which has rank 0.
Expr fill_like(std::string_view operation, std::string_view name, const Operand& operand,
               DType dtype);

/// A tensor as it is, or one made from a number or from nested lists. Those take `dtype`, or else
/// the widest default dtype among their numbers, which for no numbers is i64.
Expr to_tensor(std::string_view operation, std::string_view name, const Argument& argument,
               std::optional<DType> dtype = {});

/// The same for an index. Integers are i64, or u64 if need be; one that is neither is out of range.
Expr to_index(std::string_view operation, const Argument& argument);

/// An i64 Literal.
Expr integer_literal(const Shape& shape, std::span<const std::int64_t> values);

/// The elements of an i64 or bool Literal. None for any other tensor.
std::optional<std::vector<std::int64_t>> literal_integers(const Expr& x);

/// What messages call an argument that is of the wrong kind.
std::string describe(const Argument& argument);

}  // namespace ixjit
