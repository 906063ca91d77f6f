#include "tests/reference/values.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "tests/reference/selection.hpp"

namespace reference {
namespace {

bool compares(Binary op) { return op >= Binary::equal; }

template <class T>
bool compare(Binary op, T a, T b) {
  if (op == Binary::equal) return a == b;
  if (op == Binary::not_equal) return a != b;
  if (op == Binary::less) return a < b;
  if (op == Binary::less_equal) return a <= b;
  return op == Binary::greater ? a > b : a >= b;
}

/// Python's float `%`: exact, then moved to the divisor's side of zero.
template <class T>
T real_remainder(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Python's float `//`: the whole number that goes with that remainder.
template <class T>
T real_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? T{1} : T{0});
  if (nearly == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(nearly);
  return nearly - below > T{0.5} ? below + 1 : below;
}

template <class T>
T compute_real(Binary op, T a, T b) {
  if (compares(op)) return compare(op, a, b) ? 1 : 0;
  if (op == Binary::add) return a + b;
  if (op == Binary::subtract) return a - b;
  if (op == Binary::multiply) return a * b;
  if (op == Binary::divide) return a / b;
  if (op == Binary::floor_divide) return real_quotient(a, b);
  if (op == Binary::remainder) return real_remainder(a, b);
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return op == Binary::minimum ? std::min(a, b) : std::max(a, b);
}

/// `(a + bi) op (c + di)`. Division is Smith's, as in NumPy.
template <class T>
Number compute_complex(Binary op, T a, T b, T c, T d) {
  if (op == Binary::add) return {a + c, b + d};
  if (op == Binary::subtract) return {a - c, b - d};
  if (op == Binary::multiply) return {a * c - b * d, a * d + b * c};
  if (op != Binary::divide) return {(a == c && b == d) == (op == Binary::equal) ? 1.0L : 0.0L};
  if (c == 0 && d == 0) return {a / std::fabs(c), b / std::fabs(c)};
  if (std::fabs(c) >= std::fabs(d)) {
    const T ratio = d / c;
    const T scale = 1 / (c + d * ratio);
    return {(a + b * ratio) * scale, (b - a * ratio) * scale};
  }
  const T ratio = c / d;
  const T scale = 1 / (d + c * ratio);
  return {(a * ratio + b) * scale, (b * ratio - a) * scale};
}

DType common_dtype(DType a, DType b) {
  if (!is_integer(a)) return is_half(b) ? b : a;
  using enum DType;
  for (const DType wider : {u8, i8, u16, i16, u32, i32, u64, i64}) {
    const auto holds = [&](DType narrower) {
      return lowest(wider) <= lowest(narrower) && highest(narrower) <= highest(wider);
    };
    if (holds(a) && holds(b)) return wider;
  }
  throw std::invalid_argument("no integer dtype holds both");
}

Array expanded(const Array& x, const Shape& shape) {
  return gather(x, broadcast_to(x.shape, shape));
}

}  // namespace

Number compute(Binary op, DType dtype, Number a, Number b) {
  if (dtype == DType::c128) {
    return compute_complex<double>(op, a.real, a.imaginary, b.real, b.imaginary);
  }
  if (dtype == DType::c64) {
    return compute_complex<float>(op, a.real, a.imaginary, b.real, b.imaginary);
  }
  if (dtype == DType::f64) return {compute_real<double>(op, a.real, b.real)};
  return {compute_real<float>(op, a.real, b.real)};
}

Wide compute(Binary op, Wide a, Wide b) {
  if (compares(op)) return compare(op, a, b) ? 1 : 0;
  if (op == Binary::add) return a + b;
  if (op == Binary::subtract) return a - b;
  if (op == Binary::multiply) return Wide{std::uint64_t(a) * std::uint64_t(b)};
  if (op == Binary::floor_divide) return b == 0 ? 0 : floor_quotient(a, b);
  if (op == Binary::remainder) return b == 0 ? 0 : floor_remainder(a, b);
  if (op == Binary::bit_and) return a & b;
  if (op == Binary::bit_or) return a | b;
  if (op == Binary::bit_xor) return a ^ b;
  // Whatever the width, 64 places shift every bit out.
  const int places = b < 0 || b > 64 ? 64 : int(b);
  if (op == Binary::shift_left) return places == 64 ? 0 : Wide{std::uint64_t(a) << places};
  if (op == Binary::shift_right) return a >> places;
  return op == Binary::minimum ? std::min(a, b) : std::max(a, b);
}

Array binary(Binary op, const Array& a, const Array& b) {
  const DType dtype = common_dtype(a.dtype, b.dtype);
  Array result(compares(op) ? DType::boolean : dtype, broadcast_shapes(a.shape, b.shape));
  const Array left = expanded(a, result.shape);
  const Array right = expanded(b, result.shape);
  for (Int k = 0; k < result.size(); ++k) {
    if (is_inexact(dtype)) {
      result.set(k, compute(op, dtype, left.at(k), right.at(k)));
    } else {
      result.set_integer(k, compute(op, left.integer_at(k), right.integer_at(k)));
    }
  }
  return result;
}

Array negative(const Array& x) {
  Array result(x.dtype, x.shape);
  for (Int k = 0; k < x.size(); ++k) {
    if (is_inexact(x.dtype)) {
      result.set(k, {-x.at(k).real, -x.at(k).imaginary});
    } else {
      result.set_integer(k, -x.integer_at(k));
    }
  }
  return result;
}

Array invert(const Array& x) {
  Array result(x.dtype, x.shape);
  for (Int k = 0; k < x.size(); ++k) {
    result.set_integer(k, x.dtype == DType::boolean ? 1 - x.integer_at(k) : ~x.integer_at(k));
  }
  return result;
}

Array mapped(const Array& x, long double (*function)(long double)) {
  Array result(x.dtype, x.shape);
  for (Int k = 0; k < x.size(); ++k) {
    const long double value = function(x.at(k).real);
    is_inexact(x.dtype) ? result.set(k, {value}) : result.set_integer(k, Wide(value));
  }
  return result;
}

Array astype(const Array& x, DType dtype) {
  Array result(dtype, x.shape);
  for (Int k = 0; k < x.size(); ++k) {
    if (is_inexact(x.dtype)) {
      result.set(k, x.at(k));
    } else {
      result.set_integer(k, x.integer_at(k));
    }
  }
  return result;
}

Array where(const Array& mask, const Array& a, const Array& b) {
  const Shape shape = broadcast_shapes(mask.shape, broadcast_shapes(a.shape, b.shape));
  const Array chosen = expanded(mask, shape);
  const Array if_true = expanded(a, shape);
  Array result = expanded(b, shape);
  for (Int k = 0; k < result.size(); ++k) {
    if (chosen.integer_at(k) != 0) result.copy_element(k, if_true, k);
  }
  return result;
}

Array arange(Int n, DType dtype) {
  Array result(dtype, {n});
  for (Int k = 0; k < n; ++k) result.set_integer(k, k);
  return result;
}

}  // namespace reference
