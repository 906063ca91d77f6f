#pragma once

#include <functional>
#include <ixjit/expr.hpp>
#include <optional>

namespace ixjit {

/// In double precision, in which products are taken.
Expr widened(const Expr& x);

/// Products in a form from which any factor can be taken out again: also a zero or an infinity, and
/// also after the product has left the range of its dtype.
struct Product {
  struct Scaled {
    Expr mantissa;  ///< `plain`, with each factor scaled by a power of two to lie near 1
    Expr exponent;  ///< the sum of those powers
  };

  Expr plain;  ///< of the factors that are finite and not zero, and the signs of the others
  Expr zeros;  ///< how many there are. A NaN counts as one, and as an infinity
  Expr infinities;
  /// Only for f64 and c128. Widening gives the others their room, at a fraction of the cost.
  std::optional<Scaled> scaled = {};

  /// Each element of `x` alone.
  static Product of(const Expr& x);

  /// With `scale` applied to the parts that multiply, and `count` to those that add.
  Product mapped(const std::function<Expr(const Expr&)>& scale,
                 const std::function<Expr(const Expr&)>& count) const;

  Product times(const Product& factor) const;
  Product without(const Product& factor) const;
  /// Widened.
  Expr value() const;
};

}  // namespace ixjit
