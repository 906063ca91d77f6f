// Moves that read an element several times: broadcasts, tile, repeat and sliding windows.

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/segments.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

bool is_one_count(const Setting& repeats) {
  if (repeats.is_sequence()) return repeats.items().size() == 1;
  if (repeats.kind() != Argument::Kind::tensor) return true;
  return std::ranges::all_of(shape_of(repeats.tensor()), [](Size extent) { return extent == 1; });
}

Expr repeat_by_counts(const Expr& x, const Expr& counts, std::size_t axis, const Setting& size,
                      const Operand& fill) {
  const Shape each{shape_of(x)[axis]};
  if (!is_integer(counts.dtype())) {
    fail(ErrorKind::type, "repeat: repeats is {}, but must hold integers", type_name(counts));
  }
  if (!broadcasts_to(shape_of(counts), each)) {
    fail(ErrorKind::value,
         "repeat: repeats is {}, but must hold one count, or one for each place on axis {} of {}",
         type_name(counts), axis, type_name(x));
  }
  std::optional<Size> cap;
  if (!is_none(size)) cap = SettingReader("repeat", "size", size).extent();
  const Expr checked =
      checked_counts("repeat", counts.ndim() == 0 ? flattened(counts) : counts, cap);
  const Segments runs("repeat", running_sums(expand(checked, each), 0, /*include_initial=*/true));
  const Size length = cap ? *cap : runs.total();
  if (axis > 0) return rows_at("repeat", x, runs.ids(length), fill, axis);
  return runs.rows_of(
      x, length, {}, [](Reader&, const Segments::Row& row) { return row.segment; }, fill);
}

}  // namespace

Expr broadcast_to(const Expr& x, const Setting& shape) {
  Shape target = SettingReader("broadcast_to", "shape", shape).shape();
  if (!broadcasts_to(shape_of(x), target)) {
    fail(ErrorKind::value,
         "broadcast_to: x is {}, which does not broadcast to {}; counted from the last axis, each "
         "extent must be 1 or the same",
         type_name(x), to_string(target));
  }
  return expand(x, target);
}

Expr tile(const Expr& x, const Setting& reps) {
  const Shape counts = SettingReader("tile", "reps", reps).shape();
  const std::size_t new_axes = counts.size() > x.ndim() ? counts.size() - x.ndim() : 0;
  Shape shape = spliced(shape_of(x), 0, 0, Shape::filled(new_axes, 1));
  for (std::size_t k = 0; k < counts.size(); ++k) {
    Size& extent = shape[shape.size() - counts.size() + k];
    extent = extent_product("tile", extent, counts[k]);
  }
  if (surely_equal(shape, shape_of(x))) return alias(x);

  return remap("tile", x, shape, [from = shape_of(x), new_axes](Graph&, const Coordinates& at) {
    Coordinates source;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      source.push_back(at[new_axes + axis] % from[axis]);
    }
    return source;
  });
}

Expr repeat(const Expr& x, const Setting& repeats, const Setting& axis, const Setting& size,
            const Operand& fill) {
  if (is_none(axis) || x.ndim() == 0) {
    return repeat(flattened(x), repeats, is_none(axis) ? Setting(0) : axis, size, fill);
  }
  const auto along = SettingReader("repeat", "axis", axis).axis(x.ndim());
  if (!is_none(size) || !is_one_count(repeats)) {
    return along ? repeat_by_counts(x, to_index("repeat", repeats), *along, size, fill)
                 : placeholder("repeat", x.dtype(), unknown_shape(x.ndim()));
  }
  const Size count = SettingReader("repeat", "repeats", repeats).extent();
  if (count.is(1)) return alias(x);
  if (!along) return placeholder("repeat", x.dtype(), unknown_shape(x.ndim()));
  Shape shape = shape_of(x);
  shape[*along] = extent_product("repeat", shape[*along], count);

  return remap("repeat", x, shape, [along = *along, count](Graph&, Coordinates at) {
    at[along] = at[along] / count;
    return at;
  });
}

Expr sliding_window_view(const Expr& x, const Setting& window_shape, const Setting& axis) {
  constexpr std::string_view name = "sliding_window_view";
  const Shape window = SettingReader(name, "window_shape", window_shape).shape();
  const auto axes =
      is_none(axis) ? first_axes(x.ndim()) : SettingReader(name, "axis", axis).axes(x.ndim());
  if (!axes) return placeholder(name, x.dtype(), spliced(window, 0, 0, unknown_shape(x.ndim())));
  if (axes->size() != window.size()) {
    fail(ErrorKind::value, "{}: window_shape {} must have one extent for each of {} axes", name,
         to_string(window), axes->size());
  }

  Shape shape = spliced(window, 0, 0, shape_of(x));
  for (std::size_t k = 0; k < window.size(); ++k) {
    Size& places = shape[(*axes)[k]];
    if (places.is(unknown) || window[k].is(unknown)) {
      places = unknown;
    } else if (window[k] > places) {
      fail(ErrorKind::value, "{}: a window of {} does not fit in the {} places on axis {} of {}",
           name, window[k], places, (*axes)[k], type_name(x));
    } else {
      places = extent_sum(name, places - window[k], 1);
    }
  }

  return remap(name, x, shape, [axes = *axes](Graph&, Coordinates at) {
    const std::size_t rank = at.size() - axes.size();
    for (std::size_t k = 0; k < axes.size(); ++k) at[axes[k]] = at[axes[k]] + at[rank + k];
    at.resize(rank);
    return at;
  });
}

}  // namespace ixjit
