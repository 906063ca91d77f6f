#include <algorithm>
#include <numeric>

#include "tests/reference/selection.hpp"

namespace reference {
namespace {

/// Where `pad` finds coordinate `c`, which may be any distance outside `0..n-1`.
Int fold_into(Int n, Int c, PadMode mode) {
  if (c >= 0 && c < n) return c;
  if (mode == PadMode::constant) return nowhere;
  if (mode == PadMode::edge || n == 1) return std::clamp<Int>(c, 0, n - 1);
  if (mode == PadMode::wrap) return Int(floor_remainder(c, n));
  const Int repeats_edge = mode == PadMode::symmetric ? 1 : 0;
  while (c < 0 || c >= n) c = c < 0 ? -c - repeats_edge : 2 * (n - 1) - c + repeats_edge;
  return c;
}

Shape with_leading_ones(Shape shape, std::size_t rank) {
  while (shape.size() < rank) shape.insert(shape.begin(), 1);
  return shape;
}

}  // namespace

Selection select(const Shape& source, const Shape& result,
                 const std::function<void(const Shape& to, Shape& from)>& locate) {
  Selection selection{result, {}};
  selection.positions.reserve(count_of(result));
  Shape from(source.size());
  for_each_element(result, [&](const Shape& to) {
    locate(to, from);
    const bool outside = std::ranges::find(from, nowhere) != from.end();
    selection.positions.push_back(outside ? nowhere : position_of(source, from));
  });
  return selection;
}

Array gather(const Array& x, const Selection& selection, const Array& fill) {
  Array result(x.dtype, selection.shape);
  Int k = 0;
  for (const Int position : selection.positions) {
    if (position != nowhere) {
      result.copy_element(k, x, position);
    } else if (!fill.bytes.empty()) {
      result.copy_element(k, fill, 0);
    }
    ++k;
  }
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = with_leading_ones(a, b.size());
  const Shape other = with_leading_ones(b, a.size());
  for (Int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
  }
  return shape;
}

Selection reshape(const Shape& x, const Shape& shape) {
  Selection selection{shape, std::vector<Int>(count_of(x))};
  std::iota(selection.positions.begin(), selection.positions.end(), 0);
  return selection;
}

Selection transpose(const Shape& x, const Shape& axes) {
  Shape shape;
  for (const Int axis : axes) shape.push_back(x[axis]);
  return select(x, shape, [&](const Shape& to, Shape& from) {
    for (Int k = 0; k < rank_of(x); ++k) from[axes[k]] = to[k];
  });
}

Selection flip(const Shape& x, const Shape& axes) {
  return select(x, x, [&](const Shape& to, Shape& from) {
    from = to;
    for (const Int axis : axes) from[axis] = x[axis] - 1 - to[axis];
  });
}

Selection roll(const Shape& x, const Shape& shifts, const Shape& axes) {
  return select(x, x, [&](const Shape& to, Shape& from) {
    from = to;
    for (Int k = 0; k < rank_of(axes); ++k) {
      from[axes[k]] = Int(floor_remainder(Wide{from[axes[k]]} - shifts[k], x[axes[k]]));
    }
  });
}

Selection broadcast_to(const Shape& x, const Shape& shape) {
  const Int added = rank_of(shape) - rank_of(x);
  return select(x, shape, [&](const Shape& to, Shape& from) {
    for (Int axis = 0; axis < rank_of(x); ++axis) from[axis] = x[axis] == 1 ? 0 : to[added + axis];
  });
}

Selection tile(const Shape& x, Shape reps) {
  const Shape source = with_leading_ones(x, reps.size());
  Shape shape = with_leading_ones(std::move(reps), x.size());
  for (Int axis = 0; axis < rank_of(shape); ++axis) shape[axis] *= source[axis];
  return select(source, shape, [&](const Shape& to, Shape& from) {
    for (Int axis = 0; axis < rank_of(shape); ++axis) from[axis] = to[axis] % source[axis];
  });
}

Selection repeat(const Shape& x, Int repeats, Int axis) {
  Shape shape = x;
  shape[axis] *= repeats;
  return select(x, shape, [&](const Shape& to, Shape& from) {
    from = to;
    from[axis] /= repeats;
  });
}

Selection sliding_window_view(const Shape& x, const Shape& window, const Shape& axes) {
  Shape shape = x;
  for (Int k = 0; k < rank_of(axes); ++k) {
    shape[axes[k]] -= window[k] - 1;
    shape.push_back(window[k]);
  }
  return select(x, shape, [&](const Shape& to, Shape& from) {
    std::copy_n(to.begin(), x.size(), from.begin());
    for (Int k = 0; k < rank_of(axes); ++k) from[axes[k]] += to[x.size() + k];
  });
}

Selection pad(const Shape& x, const std::vector<std::array<Int, 2>>& widths, PadMode mode) {
  Shape shape = x;
  for (Int axis = 0; axis < rank_of(x); ++axis) shape[axis] += widths[axis][0] + widths[axis][1];
  return select(x, shape, [&](const Shape& to, Shape& from) {
    for (Int axis = 0; axis < rank_of(x); ++axis) {
      const auto [before, after] = widths[axis];
      const Int first = std::max<Int>(-before, 0);
      const Int kept = x[axis] - first + std::min<Int>(after, 0);
      const Int c = fold_into(kept, to[axis] - std::max<Int>(before, 0), mode);
      from[axis] = c == nowhere ? nowhere : first + c;
    }
  });
}

Selection narrow(const Shape& x, Int axis, Int start, Int length) {
  Shape shape = x;
  shape[axis] = length;
  return select(x, shape, [&](const Shape& to, Shape& from) {
    from = to;
    from[axis] += start;
  });
}

Selection corner(const Shape& x, const Shape& shape) {
  return select(x, shape, [](const Shape& to, Shape& from) { from = to; });
}

Array concat(const std::vector<Array>& xs, Int axis) {
  Shape shape = xs[0].shape;
  shape[axis] = 0;
  for (const Array& x : xs) shape[axis] += x.shape[axis];
  Array result(xs[0].dtype, shape);
  Int start = 0;
  for (const Array& x : xs) {
    const Selection piece = narrow(shape, axis, start, x.shape[axis]);
    Int k = 0;
    for (const Int position : piece.positions) result.copy_element(position, x, k++);
    start += x.shape[axis];
  }
  return result;
}

}  // namespace reference
