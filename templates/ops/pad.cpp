#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/view.hpp"

namespace ixjit {
namespace {

struct PadWidths {
  MaybeInteger before;
  MaybeInteger after;
};

/// As in NumPy, the widths broadcast to a pair an axis.
std::vector<PadWidths> read_widths(const Expr& x, const Setting& widths) {
  const auto [shape, values] = SettingReader("pad", "widths", widths).array();
  if (x.ndim() == 0 && values.empty()) return {};
  if (!broadcasts_to(shape, {static_cast<std::int64_t>(x.ndim()), 2})) {
    fail(ErrorKind::value,
         "pad: widths has the shape {}, but x is {}; give one width, one pair, or a pair an axis",
         to_string(shape), type_name(x));
  }
  const std::size_t columns = shape.empty() ? 1 : static_cast<std::size_t>(shape.back());
  std::vector<PadWidths> pairs;
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const std::size_t row = axis * columns % values.size();
    pairs.push_back({values[row], values[row + columns - 1]});
  }
  return pairs;
}

/// What a width adds. It crops the rest.
Size growth_by(MaybeInteger width) { return width && *width >= 0 ? *width : Size(0); }

/// What negative widths leave of an axis.
Progression crop_range(std::size_t axis, Size extent, const PadWidths& widths) {
  const auto& [before, after] = widths;
  if (!before || !after || extent.is(unknown)) return {0, 1, unknown};
  const Size front = *before - growth_by(before);
  const Size back = *after - growth_by(after);
  if (extent + front < 0 || extent + front + back < 0) {
    fail(ErrorKind::value, "pad: the widths ({}, {}) crop more than the {} elements of axis {}",
         *before, *after, extent, axis);
  }
  return {-front, 1, extent + front + back};
}

bool is_padded(const StridedView& inside, std::size_t axis) {
  return !surely_equal(inside.shape[axis], inside.source[axis]);
}

/// Whether the widths vary, but none goes round its axis twice. That is one guard for all of them,
/// under which a kernel needs no division.
bool folds_once(const StridedView& inside, PadMode mode) {
  if (mode == PadMode::edge || !(varies(inside.shape) || varies(inside.source))) return false;
  std::vector<Size> spares;
  for (std::size_t axis = 0; axis < inside.axes.size(); ++axis) {
    if (!is_padded(inside, axis)) continue;
    const auto& [before, step, length] = inside.axes[axis].range;
    const Size widest = mode == PadMode::reflect ? length - 1 : length;
    spares.insert(spares.end(),
                  {widest - before, widest - (inside.source[axis] - before - length)});
  }
  // The later comparisons cannot fail. They tell the tape what the first implies.
  const auto suffices = [](Size spare) { return spare >= 0; };
  return suffices(std::accumulate(spares.begin() + 1, spares.end(), spares.front(), least)) &&
         std::ranges::all_of(spares, suffices);
}

/// The coordinate in `0..extent-1` that `offset`, which may lie outside, repeats.
Term fold_inside(Graph& graph, Term offset, Size extent, PadMode mode, bool folds_once) {
  if (mode == PadMode::edge || extent.is(1)) return graph.clamp(offset, extent);
  if (mode == PadMode::wrap) return offset % extent;
  const Size repeated_edge = mode == PadMode::symmetric ? 1 : 0;
  const Size period = extent_product("pad", 2, extent - 1 + repeated_edge);
  const Term phase =
      folds_once ? offset : offset % greatest(period, 1);  // a lone element has no period
  Term folded = graph.select(graph.below(phase, extent), phase, (period - repeated_edge) - phase);
  if (folds_once) folded = graph.select(graph.below(offset, 0), -repeated_edge - offset, folded);
  return graph.clamp(folded, extent);
}

Expr pad_by_repeating(const Expr& x, const StridedView& inside, PadMode mode) {
  if (mode > PadMode::wrap) fail(ErrorKind::value, "pad: {} is not a mode", static_cast<int>(mode));
  if (surely_equal(inside.source, inside.shape)) return alias(x);
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    if (!is_padded(inside, axis) || shape_of(x)[axis] != 0 || agree(inside.source[axis], 0))
      continue;
    fail(ErrorKind::value, "pad: axis {} of {} is empty, so only mode='constant' can extend it",
         axis, type_name(x));
  }
  auto source = [inside, mode, once = folds_once(inside, mode)](Graph& graph, Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      if (!is_padded(inside, axis)) continue;
      const Progression& range = inside.axes[axis].range;
      at[axis] = fold_inside(graph, at[axis] - range.start, range.length, mode, once);
    }
    return at;
  };
  return remap("pad", x, inside.source, std::move(source));
}

}  // namespace

Expr pad(const Expr& x, const Setting& widths, PadMode mode, const Operand& value) {
  const std::vector<PadWidths> pairs = read_widths(x, widths);
  const Expr fill = fill_like("pad", "value", value, x.dtype());

  StridedView kept = StridedView::whole(shape_of(x));
  StridedView inside = kept;
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const Progression range = crop_range(axis, shape_of(x)[axis], pairs[axis]);
    const Size front = growth_by(pairs[axis].before);
    const Size back = growth_by(pairs[axis].after);
    kept.narrow(axis, range);
    inside.narrow(axis, {front, 1, range.length});
    inside.source[axis] = extent_sum("pad", range.length, extent_sum("pad", front, back));
  }

  const Expr cropped = viewed("pad", x, kept);
  return mode == PadMode::constant ? spread("pad", cropped, inside, fill)
                                   : pad_by_repeating(cropped, inside, mode);
}

}  // namespace ixjit
