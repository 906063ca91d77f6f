#include <algorithm>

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

/// What negative widths leave of an axis.
Progression crop_range(std::size_t axis, std::int64_t extent, std::int64_t before,
                       std::int64_t after) {
  if (extent == unknown) return {0, 1, unknown};
  const std::int64_t front = std::min<std::int64_t>(before, 0);
  const std::int64_t back = std::min<std::int64_t>(after, 0);
  if (extent + front < 0 || extent + front + back < 0) {
    fail(ErrorKind::value, "pad: the widths ({}, {}) crop more than the {} elements of axis {}",
         before, after, extent, axis);
  }
  return {-front, 1, extent + front + back};
}

/// The coordinate in `0..extent-1` that `offset`, which may lie outside, repeats.
Term fold_inside(Graph& graph, Term offset, std::int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return graph.clamp(offset, extent);
  if (mode == PadMode::wrap) return offset % extent;
  const bool repeats_edge = mode == PadMode::symmetric;
  const std::int64_t period = extent_product("pad", 2, repeats_edge ? extent : extent - 1);
  const Term phase = offset % period;
  const Term mirrored = (repeats_edge ? period - 1 : period) - phase;
  return graph.clamp(graph.select(graph.below(phase, extent), phase, mirrored), extent);
}

Expr pad_by_repeating(const Expr& x, const StridedView& inside, PadMode mode) {
  if (mode > PadMode::wrap) fail(ErrorKind::value, "pad: {} is not a mode", static_cast<int>(mode));
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] != 0 || agree(inside.source[axis], 0)) continue;
    fail(ErrorKind::value, "pad: axis {} of {} is empty, so only mode='constant' can extend it",
         axis, type_name(x));
  }
  if (inside.source == x.shape()) return alias(x);
  return remap("pad", x, inside.source, [inside, mode](Graph& graph, Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const Progression& range = inside.axes[axis].range;
      if (range.length == inside.source[axis]) continue;
      at[axis] = fold_inside(graph, at[axis] - range.start, range.length, mode);
    }
    return at;
  });
}

}  // namespace

Expr pad(const Expr& x, const Setting& widths, PadMode mode, const Operand& value) {
  const std::vector<PadWidths> pairs = read_widths(x, widths);
  const Expr fill = fill_like("pad", "value", value, x.dtype());

  StridedView kept = StridedView::whole(x.shape());
  StridedView inside = kept;
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = pairs[axis];
    const Progression range = crop_range(axis, before && after ? x.shape()[axis] : unknown,
                                         before.value_or(0), after.value_or(0));
    const std::int64_t front = std::max<std::int64_t>(before.value_or(0), 0);
    const std::int64_t back = std::max<std::int64_t>(after.value_or(0), 0);
    kept.narrow(axis, range);
    inside.narrow(axis, {front, 1, range.length});
    inside.source[axis] = extent_sum("pad", range.length, extent_sum("pad", front, back));
  }

  const Expr cropped = viewed("pad", x, kept);
  return mode == PadMode::constant ? spread("pad", cropped, inside, fill)
                                   : pad_by_repeating(cropped, inside, mode);
}

}  // namespace ixjit
