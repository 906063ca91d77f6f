// `exp` and `log`: a power of two, and a Taylor series for what is left. They use no fused
// multiply-add, so every machine gives the same bits.

#include <cmath>
#include <limits>
#include <numbers>

#include "codegen/terms/expansions.hpp"

namespace ixjit {
namespace {

/// The constants of one dtype.
class Reals {
 public:
  explicit Reals(Symbol any) : any_(any), is_single_(any.dtype() == DType::f32) {}

  Symbol operator()(double value) const { return any_.real(value, any_.dtype()); }

  DType integer() const { return is_single_ ? DType::i32 : DType::i64; }
  int fraction_bits() const { return is_single_ ? 23 : 52; }
  int bias() const { return is_single_ ? 127 : 1023; }

  /// Enough for what is left out to be under a tenth of an ulp.
  int exp_terms() const { return is_single_ ? 7 : 13; }
  int log_terms() const { return is_single_ ? 4 : 10; }

  /// ln 2 in two parts. The first is so short that its product with any exponent is exact.
  Symbol ln2_head() const { return (*this)(head()); }
  Symbol ln2_tail() const { return (*this)((std::numbers::ln2 - head()) + ln2_past_a_double); }

  /// In a sum with this, a small whole number is the low bits.
  Symbol rounder() const { return (*this)(std::ldexp(1.5, fraction_bits())); }

  Symbol power_of_two(Symbol exponent) const {
    return ((exponent + bias()) << fraction_bits()).as(any_.dtype());
  }

 private:
  static constexpr double ln2_past_a_double = 2.3190468138462996e-17;

  double head() const {
    const int bits = is_single_ ? 15 : 41;
    return std::ldexp(std::floor(std::ldexp(std::numbers::ln2, bits)), -bits);
  }

  Symbol any_;
  bool is_single_;
};

}  // namespace

Symbol expand_exp(Symbol x) {
  const Reals real(x);
  const Symbol overflow = real((real.bias() + 2) * std::numbers::ln2);
  // A product that underflows is slow, and masks make many an argument of -inf.
  const Symbol vanishes = x < real(-(real.bias() + real.fraction_bits() + 1) * std::numbers::ln2);
  const Symbol bounded = choose(vanishes, x.like(0), choose(x > overflow, overflow, x));

  const Symbol shifted = bounded * real(std::numbers::log2e) + real.rounder();
  const Symbol doublings = shifted - real.rounder();
  const Symbol rest = (bounded - doublings * real.ln2_head()) - doublings * real.ln2_tail();

  const auto coefficient = [&](int power) {
    double factorial = 1;
    for (int factor = 2; factor <= power; ++factor) factorial *= factor;
    return real(1 / factorial);
  };
  Symbol series = coefficient(real.exp_terms());
  for (int power = real.exp_terms() - 1; power >= 2; --power) {
    series = series * rest + coefficient(power);
  }
  const Symbol near_one = (rest * rest * series + rest) + 1;

  // In two halves, each of which is a normal number.
  const Symbol exponent = shifted.as(real.integer()) - real.rounder().as(real.integer());
  const Symbol half = exponent >> 1;
  return choose(vanishes, x.like(0),
                near_one * real.power_of_two(half) * real.power_of_two(exponent - half));
}

Symbol expand_log(Symbol x) {
  const Reals real(x);
  const DType integer = real.integer();
  const Symbol is_subnormal = x < real(std::ldexp(1.0, 1 - real.bias()));
  const Symbol bits =
      choose(is_subnormal, x * real(std::ldexp(1.0, real.fraction_bits())), x).as(integer);

  // x is 1 + f, between the root of a half and that of two, times a power of two.
  const Symbol exponent =
      (bits - real(std::numbers::sqrt2 / 2).as(integer)) >> real.fraction_bits();
  const Symbol f = (bits - (exponent << real.fraction_bits())).as(x.dtype()) - 1;
  const Symbol doublings = (exponent + real.rounder().as(integer)).as(x.dtype()) - real.rounder() -
                           choose(is_subnormal, x.like(real.fraction_bits()), 0);

  // log(1 + f) = 2 atanh(s), whose first term, 2s, is f - sf.
  const Symbol s = f / (f + 2);
  const Symbol square = s * s;
  Symbol series = real(2.0 / (2 * real.log_terms() + 1));
  for (int term = real.log_terms() - 1; term >= 1; --term) {
    series = series * square + real(2.0 / (2 * term + 1));
  }
  const Symbol shortfall = s * (f - series * square) - doublings * real.ln2_tail();
  const Symbol usual = doublings * real.ln2_head() + (f - shortfall);

  const Symbol infinity = highest_of(x, x.dtype());
  const Symbol at_or_below_zero =
      choose(x == 0, -infinity, real(std::numeric_limits<double>::quiet_NaN()));
  return choose(x <= 0, at_or_below_zero, choose(x < infinity, usual, x));
}

}  // namespace ixjit
