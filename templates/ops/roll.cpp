#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// No coordinate overflows for a shift up to this, so one that varies need not be reduced.
constexpr std::int64_t longest_plain_shift = std::int64_t{1} << 32;

/// A shift with the same effect, which is small or less than the extent.
Size reduced(Size shift, Size extent) {
  const bool is_plain = (shift.varies() || extent.varies()) && shift <= longest_plain_shift &&
                        shift >= -longest_plain_shift;
  if (is_plain) return shift;
  return extent == 0 ? Size(0) : floor_mod(shift, extent);
}

/// `shifts` has one an axis, and each is `reduced`.
Expr rolled(const Expr& x, const Shape& shifts) {
  if (surely_equal(shifts, Shape::filled(shifts.size(), 0))) return alias(x);
  const Shape& shape = shape_of(x);
  auto source = [shape, shifts](Graph&, Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      if (!shifts[axis].is(0)) at[axis] = (at[axis] - shifts[axis]) % shape[axis];
    }
    return at;
  };
  return remap("roll", x, shape, source, linear([shape, shifts](const Expr& g) {
                 Shape back;
                 for (const Size shift : shifts)
                   back.push_back(reduced(-shift, shape[back.size()]));
                 return rolled(g, back);
               }));
}

}  // namespace

Expr roll(const Expr& x, const Setting& shift, const Setting& axis) {
  if (is_none(axis)) return reshaped(roll(flattened(x), shift, 0), shape_of(x));
  const std::vector<MaybeInteger> amounts = SettingReader("roll", "shift", shift).integers();
  const auto axes = SettingReader("roll", "axis", axis).axes(x.ndim());
  if (axes && axes->size() != amounts.size() && axes->size() != 1 && amounts.size() != 1) {
    fail(ErrorKind::value, "roll: there are {} shifts for {} axes; give one, or one an axis",
         amounts.size(), axes->size());
  }
  if (!axes || !is_known(shape_of(x)) || !are_told(amounts)) {
    return placeholder("roll", x.dtype(), shape_of(x));
  }
  if (is_surely_empty(shape_of(x))) return alias(x);

  // As in NumPy, the two lists broadcast, and the shifts of a repeated axis add up.
  Shape shifts = Shape::filled(x.ndim(), 0);
  for (std::size_t k = 0; k < (axes->size() == 1 ? amounts.size() : axes->size()); ++k) {
    const std::size_t along = (*axes)[k % axes->size()];
    const Size extent = shape_of(x)[along];
    const Size amount = reduced(amounts[k % amounts.size()].value_or(0), extent);
    shifts[along] = shifts[along].is(0) ? amount : reduced(shifts[along] - extent + amount, extent);
  }
  return rolled(x, shifts);
}

}  // namespace ixjit
