#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/internal/size.hpp>

#include "sizes/polynomial.hpp"

namespace ixjit {

/// How an Atom is computed. A quotient is 0 in a call in which `b` is not positive.
struct AtomOrigin {
  enum class Kind : std::uint8_t { input, quotient, least, applied };

  Kind kind = Kind::input;
  Size::Pure function = nullptr;
  Polynomial a = {};
  Polynomial b = {};
  std::size_t input = 0;

  /// A quotient by 1 is only a name for a long sum.
  bool abbreviates() const { return kind == Kind::quotient && b == 1; }

  friend bool operator<(const AtomOrigin& x, const AtomOrigin& y) {
    if (x.function != y.function) return std::less()(x.function, y.function);
    if (x.input != y.input) return x.input < y.input;
    return x.a != y.a ? x.a < y.a : x.b < y.b;
  }
};

}  // namespace ixjit
