#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// `shifts` has one an axis, each smaller in size than its extent.
Expr rolled(const Expr& x, const Dims& shifts) {
  if (shifts == Dims::filled(shifts.size(), 0)) return alias(x);
  auto source = [shape = x.shape(), shifts](Graph&, Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      if (shifts[axis] == 0) continue;
      at[axis] = (at[axis] - floor_mod(shifts[axis], shape[axis])) % shape[axis];
    }
    return at;
  };
  Dims back = shifts;
  for (std::int64_t& shift : back) shift = -shift;
  return remap("roll", x, x.shape(), source,
               linear([back](const Expr& g) { return rolled(g, back); }));
}

}  // namespace

Expr roll(const Expr& x, const Setting& shift, const Setting& axis) {
  if (is_none(axis)) return reshaped(roll(flattened(x), shift, 0), x.shape());
  const std::vector<MaybeInteger> amounts = SettingReader("roll", "shift", shift).integers();
  const auto axes = SettingReader("roll", "axis", axis).axes(x.ndim());
  if (axes && axes->size() != amounts.size() && axes->size() != 1 && amounts.size() != 1) {
    fail(ErrorKind::value, "roll: there are {} shifts for {} axes; give one, or one an axis",
         amounts.size(), axes->size());
  }
  if (!axes || !is_known(x.shape()) || std::ranges::count(amounts, MaybeInteger()) > 0) {
    return placeholder("roll", x.dtype(), x.shape());
  }
  if (is_empty(x.shape())) return alias(x);

  // As in NumPy, the two lists broadcast, and the shifts of a repeated axis add up.
  Dims shifts = Dims::filled(x.ndim(), 0);
  for (std::size_t k = 0; k < (axes->size() == 1 ? amounts.size() : axes->size()); ++k) {
    const std::size_t along = (*axes)[k % axes->size()];
    const std::int64_t extent = x.shape()[along];
    const std::int64_t amount = floor_mod(amounts[k % amounts.size()].value_or(0), extent);
    shifts[along] = floor_mod(shifts[along] - extent + amount, extent);
  }
  return rolled(x, shifts);
}

}  // namespace ixjit
