#pragma once

// What a binding asks of traced values: their Sizes, and what autograd needs. Not installed.

#include <ixjit/expr.hpp>
#include <ixjit/internal/size.hpp>
#include <optional>
#include <span>
#include <vector>

namespace ixjit {
inline namespace internal {

/// As `x.shape()`, which pins them.
IXJIT_API std::span<const Size> extents_of(const Expr& x);

/// An integer, and the float with these bits of a double. Each is a plain Scalar unless it varies.
IXJIT_API Scalar integer_scalar(Size value);
IXJIT_API Scalar float_scalar(Size bits);

/// Back again: a bool or an integer that fits, and a float's bits. None for any other number.
IXJIT_API std::optional<Size> integer_in(const Scalar& number);
IXJIT_API std::optional<Size> float_bits_in(const Scalar& number);

/// The plain number that it is in this call: under a guard, or for a message with none.
IXJIT_API Scalar pinned(const Scalar& number);
IXJIT_API Scalar hint_of(const Scalar& number);

/// As `vjp`, but nothing for each of `wrt` that no differentiable operation joins to one of `ys`.
/// One that is joined gets a tensor, even if that can only be zeros, as through `//`.
IXJIT_API std::vector<std::optional<Expr>> vjp_or_none(const std::vector<Expr>& ys,
                                                       const std::vector<Expr>& wrt,
                                                       const std::vector<Expr>& gs);

}  // namespace internal
}  // namespace ixjit
