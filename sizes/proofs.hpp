#pragma once

// More that can be asked of Sizes with no guard.

#include <ixjit/internal/size.hpp>
#include <optional>
#include <span>

namespace ixjit {

class Tape;

/// While it lives, every answer about Sizes need hold only in calls in which these are positive.
/// What is decided or computed meanwhile means nothing in any other call, which may be this one.
class Supposition {
 public:
  /// Whether what is supposed already still is.
  enum class Earlier : bool { kept, dropped };

  explicit Supposition(std::span<const Size> positive, Earlier earlier = Earlier::kept);
  explicit Supposition(Size positive) : Supposition({&positive, 1}) {}
  Supposition(const Supposition&) = delete;
  Supposition& operator=(const Supposition&) = delete;
  ~Supposition();

 private:
  Tape* tape_ = nullptr;  ///< none if it changes nothing
};

/// `a + b * c`. Empty, and with nothing pinned, if that overflows in this call.
std::optional<Size> multiply_add(Size a, Size b, Size c);

/// `floor_div(a, b)` in calls in which `b` is positive, and any number in the others.
Size floor_over(Size a, Size b);

/// What divides both by their formulas: `4 * n` for `8 * n` and `12 * m * n`. Of fixed Sizes, the
/// greatest that does. One that varies may be negative.
Size common_factor(Size a, Size b);

}  // namespace ixjit
