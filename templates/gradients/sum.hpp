#pragma once

#include <ixjit/expr.hpp>
#include <vector>

namespace ixjit {

/// The sum of the gradients that one tensor gets from its uses; there is at least one.
/// Those of slices that do not overlap are joined by concats, with no addition.
Expr sum_gradients(const std::vector<Expr>& terms);

}  // namespace ixjit
