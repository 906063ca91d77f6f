#pragma once

#include <ixjit/expr.hpp>
#include <optional>
#include <vector>

namespace ixjit {

/// The sum of the gradients that one tensor gets from its uses; there is at least one. It costs
/// about as much as they have elements that may not be zero. Those of slices that do not overlap
/// are joined by concats, with no addition.
Expr sum_gradients(const std::vector<Expr>& terms);

/// The gradients of the operand of `move`, if those of `move` touch only some of it. They are then
/// added straight to where their elements came from, and nothing has the size of `move`.
std::optional<std::vector<Expr>> sent_through(const Expr& move, const std::vector<Expr>& terms);

}  // namespace ixjit
