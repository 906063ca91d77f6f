#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// Axis `k` of the result is axis `order[k]` of `x`.
Expr permuted(const Expr& x, const std::vector<std::size_t>& order) {
  if (std::ranges::is_sorted(order)) return alias(x);
  Shape shape;
  std::vector<std::size_t> inverse(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    shape.push_back(shape_of(x)[order[axis]]);
    inverse[order[axis]] = axis;
  }
  auto source = [inverse](Graph&, const Coordinates& at) {
    Coordinates from;
    for (const std::size_t axis : inverse) from.push_back(at[axis]);
    return from;
  };
  return remap("transpose", x, shape, source,
               linear([inverse](const Expr& g) { return permuted(g, inverse); }));
}

}  // namespace

Expr copy(const Expr& x) { return alias(x); }

Expr transpose(const Expr& x, const Setting& axes) {
  if (is_none(axes)) {
    std::vector<std::size_t> order = first_axes(x.ndim());
    std::ranges::reverse(order);
    return permuted(x, order);
  }
  const auto order = SettingReader("transpose", "axes", axes).distinct_axes(x.ndim());
  if (!order) return placeholder("transpose", x.dtype(), unknown_shape(x.ndim()));
  if (order->size() != x.ndim()) {
    fail(ErrorKind::value, "transpose: x is {}, so axes must name all {} of its axes, not {}",
         type_name(x), x.ndim(), order->size());
  }
  return permuted(x, *order);
}

Expr swapaxes(const Expr& x, const Setting& a, const Setting& b) {
  const auto first = SettingReader("swapaxes", "a", a).axis(x.ndim());
  const auto second = SettingReader("swapaxes", "b", b).axis(x.ndim());
  if (!first || !second) return placeholder("swapaxes", x.dtype(), unknown_shape(x.ndim()));
  std::vector<std::size_t> order = first_axes(x.ndim());
  std::swap(order[*first], order[*second]);
  return permuted(x, order);
}

}  // namespace ixjit
