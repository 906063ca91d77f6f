#pragma once

// A write through a view is spelled as an update of the view, which is then put back by the view's
// inverse. Taken literally that copies everything twice, so it becomes one update of the base.

#include "templates/core/selection.hpp"

namespace ixjit {

/// `move`, a `remap` or a `viewed`. If it undoes the moves under an update, as
/// `update(x.T, key, v).T` does, a stand-in that updates `x`.
Expr put_back(const Expr& move);

/// `assigned`, which is `x` with `values` assigned to `selection`. If those are an update of that
/// very view, as in `update(x, k, update(x[k], i, v))`, a stand-in that updates `x`.
Expr put_back(const Expr& assigned, const Selection& selection);

}  // namespace ixjit
