#pragma once

#include <optional>

#include "templates/core/selection.hpp"

namespace ixjit {

/// The elements of `added_at(part.g, part.selection)` as a move, in which each element sums the few
/// that land on it. None unless the selection is a regular grid of windows that overlap little.
/// It has no gradient, so it can only stand in.
std::optional<Expr> overlap_added(const Part& part);

}  // namespace ixjit
