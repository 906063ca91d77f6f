#pragma once

// What a binding to a framework's autograd asks of traced values. Not installed.

#include <ixjit/expr.hpp>
#include <optional>
#include <vector>

namespace ixjit {
inline namespace internal {

/// As `vjp`, but nothing for each of `wrt` that no differentiable operation joins to one of `ys`.
/// One that is joined gets a tensor, even if that can only be zeros, as through `//`.
IXJIT_API std::vector<std::optional<Expr>> vjp_or_none(const std::vector<Expr>& ys,
                                                       const std::vector<Expr>& wrt,
                                                       const std::vector<Expr>& gs);

/// For each of `inputs`, whether a call that gives `results` reads its data: for an element of
/// theirs, or for an index, a mask's count or a setting that was traced so far, used or not.
/// Under `infer` it errs toward true.
IXJIT_API std::vector<bool> reads(const std::vector<Expr>& results,
                                  const std::vector<Expr>& inputs);

}  // namespace internal
}  // namespace ixjit
