#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace ixjit {

/// The values that a formula may take, both ends included. It is wider than i64, so that it can
/// tell whether the formula fits.
struct Interval {
  __extension__ using Wide = __int128;

  /// An end that reaches this far stands for none.
  static constexpr Wide endless = Wide{1} << 100;

  Wide low = -endless;
  Wide high = endless;

  static constexpr Interval of(Wide value) { return {value, value}; }
  static constexpr Interval of_i64() {
    return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  }

  bool is_inside(const Interval& other) const { return low >= other.low && high <= other.high; }

  friend Interval operator&(const Interval& a, const Interval& b) {
    return {std::max(a.low, b.low), std::min(a.high, b.high)};
  }

  friend Interval operator+(const Interval& a, const Interval& b) {
    return {std::min(a.low, b.low) == -endless ? -endless : clamped(a.low + b.low),
            std::max(a.high, b.high) == endless ? endless : clamped(a.high + b.high)};
  }

  friend Interval operator*(const Interval& a, const Interval& b) {
    const auto [least, most] = std::minmax({product(a.low, b.low), product(a.low, b.high),
                                            product(a.high, b.low), product(a.high, b.high)});
    return {least, most};
  }

  /// The integers whose product with `scale`, which is not zero, is inside.
  Interval over(std::int64_t scale) const {
    const Interval turned = scale > 0 ? *this : Interval{-high, -low};
    const Wide unit = scale > 0 ? Wide{scale} : -Wide{scale};
    const auto down = [&](Wide end) {
      return end == endless ? end : end / unit - (end % unit < 0 ? 1 : 0);
    };
    return {-down(-turned.low), down(turned.high)};
  }

 private:
  static Wide clamped(Wide value) { return std::clamp(value, -endless, endless); }

  static Wide product(Wide a, Wide b) {
    const bool is_negative = (a < 0) != (b < 0);
    a = a < 0 ? -a : a;
    b = b < 0 ? -b : b;
    const bool is_short = (a | b) >> 63 == 0;
    const Wide size = !is_short && a != 0 && b > endless / a ? endless : std::min(a * b, endless);
    return is_negative ? -size : size;
  }
};

}  // namespace ixjit
