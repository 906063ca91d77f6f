#pragma once

// NumPy reads a tensor, where a list is expected, as the list of its rows.

#include <ixjit/operations.hpp>

namespace ixjit {

Expr concat_rows(const Expr& xs, const Setting& axis);
Expr stack_rows(const Expr& xs, const Setting& axis);

}  // namespace ixjit
