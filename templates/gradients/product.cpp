#include "templates/gradients/product.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "templates/core/elementwise.hpp"

namespace ixjit {
namespace {

using Limits = std::numeric_limits<double>;

/// Of an f64 or a c128, whose larger part stands for it.
Expr magnitude(const Expr& x) {
  if (!is_complex(x.dtype())) return maximum(x, -x);
  const Expr imaginary = astype(x * Scalar(Scalar::Complex{0, 1}), DType::f64);
  return maximum(magnitude(astype(x, DType::f64)), magnitude(imaginary));
}

/// The greatest power of two that is at most `far`, an f64 of 1 or more: its binary logarithm as
/// an i64, or its reciprocal as an f64.
Expr binade_of(const Expr& far, DType dtype) {
  return elementwise("binade", dtype, {far}, [dtype](Graph& graph, const Terms& terms) {
    const auto number = [&](double value) {
      return graph.constant(DType::f64, {std::bit_cast<std::uint64_t>(value)});
    };
    Term reciprocal = number(1);
    Term exponent = number(0);
    for (int step = Limits::max_exponent / 2; step > 0; step /= 2) {
      const Term less = graph.apply(Op::multiply, reciprocal, number(std::ldexp(1, -step)));
      const Term fits =
          graph.apply(Op::less_equal, number(1), graph.apply(Op::multiply, less, terms[0]));
      reciprocal = graph.select(fits, less, reciprocal);
      exponent = graph.select(fits, graph.apply(Op::add, exponent, number(step)), exponent);
    }
    return dtype == DType::f64 ? reciprocal : graph.cast(exponent, dtype);
  });
}

/// `x` is finite and not zero.
Product::Scaled taken_apart(const Expr& x) {
  const Expr size = magnitude(x);
  const Expr is_small = size < 1;
  const Expr far = where(is_small, 1 / size, size) * std::numbers::sqrt2;
  const Expr shrink = binade_of(far, DType::f64);
  const Expr steps = binade_of(far, DType::i64);
  return {x * astype(where(is_small, 1 / shrink, shrink), x.dtype()),
          where(is_small, -steps, steps)};
}

/// The mantissa times 2 to the exponent, in three strides, which can cross all of f64.
Expr put_together(const Product::Scaled& scaled) {
  constexpr int longest = Limits::max_exponent - 1;
  std::vector<double> powers;
  for (int power = -longest; power <= longest; ++power) powers.push_back(std::ldexp(1, power));
  const auto bytes = std::as_bytes(std::span(powers));
  const Expr table =
      make({"list", DType::f64, {std::ssize(powers)}, {}, Literal{{bytes.begin(), bytes.end()}}});
  const auto two_to = [&](const Expr& power) {
    return astype(take(table, power + longest, 0, {.mode = IndexMode::clip}),
                  scaled.mantissa.dtype());
  };
  const Expr third = floor_divide(scaled.exponent, 3);
  const Expr stride = two_to(third);
  return scaled.mantissa * two_to(scaled.exponent - third * 2) * stride * stride;
}

}  // namespace

Expr widened(const Expr& x) { return astype(x, is_complex(x.dtype()) ? DType::c128 : DType::f64); }

Product Product::of(const Expr& x) {
  const Expr vanishes = is_result(x, full(Dims{}, 0, x.dtype()));
  const Expr explodes = x * 0 != 0;
  const Expr wide = widened(x);
  const Expr sign =
      is_complex(x.dtype()) ? full(Dims{}, 1, wide.dtype()) : where(wide < 0, -1.0, 1.0);
  Product alone{where(vanishes | explodes, sign, wide), astype(vanishes, DType::i64),
                astype(explodes, DType::i64)};
  if (wide.dtype() == x.dtype()) alone.scaled = taken_apart(alone.plain);
  return alone;
}

Product Product::mapped(const std::function<Expr(const Expr&)>& scale,
                        const std::function<Expr(const Expr&)>& count) const {
  Product result{scale(plain), count(zeros), count(infinities)};
  if (scaled) result.scaled = Scaled{scale(scaled->mantissa), count(scaled->exponent)};
  return result;
}

Product Product::times(const Product& factor) const {
  Product result{plain * factor.plain, zeros + factor.zeros, infinities + factor.infinities};
  if (scaled && factor.scaled) {
    result.scaled = Scaled{scaled->mantissa * factor.scaled->mantissa,
                           scaled->exponent + factor.scaled->exponent};
  }
  return result;
}

Product Product::without(const Product& factor) const {
  Product result{plain / factor.plain, zeros - factor.zeros, infinities - factor.infinities};
  if (scaled && factor.scaled) {
    result.scaled = Scaled{scaled->mantissa / factor.scaled->mantissa,
                           scaled->exponent - factor.scaled->exponent};
  }
  return result;
}

Expr Product::value() const {
  Expr finite = plain;
  Expr sign = plain;
  if (scaled) {
    // Thousands of mantissas can drift out of range where the factors themselves do not.
    const Expr size = magnitude(scaled->mantissa);
    const Expr is_normal = (size >= Limits::min()) & (size <= Limits::max());
    finite = where(is_normal, put_together(*scaled), plain);
    // A product that has underflowed still has a sign to give an infinity.
    sign = where(is_normal, scaled->mantissa, plain);
  }
  return where(infinities > 0, where(zeros > 0, 0, sign) * Limits::infinity(),
               where(zeros > 0, 0, finite));
}

}  // namespace ixjit
