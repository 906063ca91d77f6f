#pragma once

#include <cstdint>
#include <ixjit/internal/size.hpp>
#include <limits>

namespace ixjit {

/// The values that an integer term may take, both ends included, wherever its loops have a step.
/// An end that is the least or the greatest i64 stands for none.
struct Range {
  Size low = std::numeric_limits<std::int64_t>::min();
  Size high = std::numeric_limits<std::int64_t>::max();

  // Each is answered by proof, with no guard.

  bool varies() const { return low.varies() || high.varies(); }
  bool is_bounded() const;
  bool inside(Size extent) const { return surely_at_most(0, low) && surely_less(high, extent); }

  /// Of `this + factor * other`.
  Range plus(Size factor, const Range& other) const;
  /// Of a value that is in either.
  Range hull(const Range& other) const;
  /// Of the quotient by `divisor`, rounded down.
  Range over(Size divisor) const;
  /// Of the value clamped to `0..extent-1`.
  Range clamped(Size extent) const;

  /// How many times `unit` goes into the least value, rounded down. It is bounded.
  Size units_under(Size unit) const;
};

}  // namespace ixjit
