#pragma once

// Operations that compute each element from the same element of their operands.

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

constexpr bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }

/// 16-bit floats compute in f32.
constexpr DType computing_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

using Terms = std::vector<Term>;

/// The gradient of one operand as it was broadcast, so in the shape of `result`. None is zero.
using ElementGradient =
    std::function<std::optional<Expr>(const Expr& result, const Expr& g, std::size_t operand)>;

/// `compute` of each element of the operands, which broadcast. `operation` and the dtypes must
/// say what it computes, since equal nodes may be shared.
Expr elementwise(std::string_view operation, DType dtype, const std::vector<Expr>& operands,
                 std::function<Term(Graph&, const Terms&)> compute, ElementGradient gradient = {});

bool is_elementwise(const Node& node);

/// The dtype that two operands meet in: a tensor's, or else the wider default of two numbers.
/// Two tensors must have the same, unless they are integers that `may_widen`.
DType common_dtype(std::string_view operation, const Operand& a, const Operand& b, bool may_widen);

/// The complex conjugate, or `x` if it is real. Gradients follow PyTorch, and multiply by it.
Expr conjugated(const Expr& x);

/// Where a participant in a minimum or maximum is its `result`. One that is NaN always is.
Expr is_result(const Expr& participant, const Expr& result);

}  // namespace ixjit
