#include "tests/reference/ragged.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/reference/values.hpp"

namespace reference {

Array cumsum(const Array& x, Int axis, bool include_initial) {
  Shape shape = x.shape;
  shape[axis] += include_initial ? 1 : 0;
  Array result(x.dtype, shape);
  std::vector<Number> exact(std::size_t(result.size()));
  for_each_element(x.shape, [&](Shape at) {
    const Int from = position_of(x.shape, at);
    const bool is_first = !include_initial && at[axis] == 0;
    at[axis] += include_initial ? 1 : 0;
    const Int to = position_of(shape, at);
    --at[axis];
    const Int before = is_first ? to : position_of(shape, at);
    if (is_inexact(x.dtype)) {
      exact[to] = {exact[before].real + x.at(from).real,
                   exact[before].imaginary + x.at(from).imaginary};
      result.set(to, exact[to]);
    } else {
      result.set_integer(to, result.integer_at(before) + x.integer_at(from));
    }
  });
  return result;
}

Shape segment_ids(const Shape& offsets, Int rows) {
  Shape ids(std::size_t(rows), nowhere);
  for (Int segment = 0; segment + 1 < std::ssize(offsets); ++segment) {
    for (Int row = offsets[segment]; row < std::min(offsets[segment + 1], rows); ++row)
      ids[row] = segment;
  }
  return ids;
}

Selection rows_at(const Shape& x, Int axis, const Shape& positions, const Shape& shape) {
  Array index = integers(positions);
  index.shape = shape;
  return take(x, index, axis, Mode::skip);
}

Shape padded_rows(const Shape& offsets, Int length) {
  Shape rows;
  for (std::size_t segment = 0; segment + 1 < offsets.size(); ++segment) {
    for (Int row = offsets[segment]; row < offsets[segment] + length; ++row) {
      rows.push_back(row < offsets[segment + 1] ? row : nowhere);
    }
  }
  return rows;
}

Shape unpadded_rows(const Shape& offsets, Int length, Int rows) {
  const Shape padded = padded_rows(offsets, length);
  Shape places(std::size_t(rows), nowhere);
  for (Int place = 0; place < std::ssize(padded); ++place) {
    if (padded[place] != nowhere) places[padded[place]] = place;
  }
  return places;
}

Shape order_of(const Shape& keys) {
  Shape order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Int at) { return std::pair(keys[at], at); });
  return order;
}

Array searchsorted(const Array& a, const Array& v, bool is_right) {
  const auto is_less = [](long double x, long double y) {
    return x < y || (std::isnan(y) && !std::isnan(x));
  };
  Array result(DType::i64, v.shape);
  for (Int k = 0; k < v.size(); ++k) {
    Int before = 0;
    for (Int at = 0; at < a.size(); ++at) {
      const long double seen = a.at(at).real;
      before += (is_right ? !is_less(v.at(k).real, seen) : is_less(seen, v.at(k).real)) ? 1 : 0;
    }
    result.set_integer(k, before);
  }
  return result;
}

Array integers(const Shape& values) {
  Array result(DType::i64, {std::ssize(values)});
  for (Int k = 0; k < result.size(); ++k) result.set_integer(k, values[k]);
  return result;
}

}  // namespace reference
