// An index of the tensor's own rank, each element of which looks along its own line.

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// How the extents of the index may differ from those of `x`, away from the axis.
enum class Fit : std::uint8_t { both_broadcast, index_broadcasts, index_is_smaller };

/// The extent of the selection on one such axis, if the two fit.
std::optional<Size> fitted_extent(Fit fit, Size of_x, Size of_index) {
  if (fit == Fit::index_is_smaller) {
    return of_x.is(unknown) || of_index <= of_x ? std::optional(of_index) : std::nullopt;
  }
  if (fit == Fit::index_broadcasts && !broadcasts_to({of_index}, {of_x})) return std::nullopt;
  if (fit == Fit::index_broadcasts && of_x.is(1)) return 1;
  const std::optional<Shape> both = broadcast_shapes({of_x}, {of_index});
  return both ? std::optional((*both)[0]) : std::nullopt;
}

Selection line_selection(std::string_view operation, const Expr& x, const Expr& i,
                         const Setting& axis, Fit fit, IndexMode mode) {
  require_index(operation, i);
  const std::optional<std::size_t> along = SettingReader(operation, "axis", axis).axis(x.ndim());
  if (i.ndim() != x.ndim()) {
    fail(ErrorKind::value, "{}: i is {}, but must have the rank of x, which is {}", operation,
         type_name(i), type_name(x));
  }

  StridedView view(along ? shape_of(x) : unknown_shape(x.ndim()));
  for (std::size_t other = 0; other < x.ndim(); ++other) {
    const Size of_index = shape_of(i)[other];
    const auto extent =
        other == along ? of_index : fitted_extent(fit, view.source[other], of_index);
    if (!extent) {
      fail(ErrorKind::value, "{}: i is {} and x is {}; on axis {} the extent of i must be {}",
           operation, type_name(i), type_name(x), other,
           fit == Fit::index_is_smaller ? "at most that of x" : "1 or that of x");
    }
    const Size of_x = view.source[other];
    if (other == along || (fit == Fit::both_broadcast ? is_stretched(of_x, *extent) : of_x.is(1))) {
      view.shape.push_back(*extent);
    } else {
      view.walk(other, {0, 1, *extent});
    }
  }
  Selection selection(operation, view);
  selection.look_up(along.value_or(0), i, 0, mode);
  // With one element a line, only an `x` that broadcasts is selected twice.
  selection.unique =
      along && std::ranges::equal(
                   view.shape, spliced(shape_of(x), *along, *along + 1, {1}),
                   [](Size ours, Size of_x) { return ours.is(1) || surely_equal(ours, of_x); });
  return selection;
}

/// As in `torch.scatter`, values that do not broadcast may be larger than the index.
Expr leading_corner(std::string_view operation, const Expr& values, const Expr& i) {
  if (values.ndim() == 0) return values;
  StridedView corner = StridedView::whole(shape_of(values));
  for (std::size_t axis = 0; axis < values.ndim(); ++axis) {
    if (values.ndim() != i.ndim() ||
        !fitted_extent(Fit::index_is_smaller, shape_of(values)[axis], shape_of(i)[axis])) {
      fail(ErrorKind::value,
           "{}: values is {}; with broadcast=False it must be a scalar, or at least as large on "
           "each axis as i, which is {}",
           operation, type_name(values), type_name(i));
    }
    corner.narrow(axis, {0, 1, shape_of(i)[axis]});
  }
  return viewed(operation, values, corner);
}

Expr put_along(std::string_view operation, const Expr& x, const Expr& i, const Expr& values,
               const Setting& axis, const ScatterOptions& options) {
  if (is_none(axis)) {
    return reshaped(put_along(operation, flattened(x), i, values, 0, options), shape_of(x));
  }
  const Fit fit = options.broadcast ? Fit::index_broadcasts : Fit::index_is_smaller;
  const Selection selection = line_selection(operation, x, i, axis, fit, options.mode);
  return scattered(x, selection, options.broadcast ? values : leading_corner(operation, values, i),
                   options);
}

}  // namespace

Expr take_along_axis(const Expr& x, const Index& i, const Setting& axis,
                     const GatherOptions& options) {
  if (is_none(axis)) return take_along_axis(flattened(x), i, 0, options);
  const Fit fit = options.broadcast ? Fit::both_broadcast : Fit::index_is_smaller;
  constexpr std::string_view name = "take_along_axis";
  return gathered(x, line_selection(name, x, to_index(name, i), axis, fit, options.mode),
                  options.fill);
}

Expr put_along_axis(const Expr& x, const Index& i, const Operand& values, const Setting& axis,
                    const ScatterOptions& options) {
  constexpr std::string_view name = "put_along_axis";
  return put_along(name, x, to_index(name, i), tensor_like(name, "values", values, x.dtype()), axis,
                   options);
}

std::pair<Expr, Expr> put_along_axis_grad(const Expr& g, const Expr& x, const Index& i,
                                          const Operand& values, const Setting& axis,
                                          const ScatterOptions& options) {
  constexpr std::string_view name = "put_along_axis_grad";
  require_dtype(name, "g", g, x.dtype());
  require_gradient_shape(name, g, shape_of(x));
  // Aliases keep the two gradients apart, even if one tensor is passed for both.
  const Expr start = alias(x);
  const Expr updates = alias(tensor_like(name, "values", values, x.dtype()));
  const std::vector<Expr> gradients =
      vjp(put_along(name, start, to_index(name, i), updates, axis, options), {start, updates}, g);
  return {gradients[0], gradients[1]};
}

}  // namespace ixjit
