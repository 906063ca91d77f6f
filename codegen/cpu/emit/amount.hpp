#pragma once

// The two ways in which a chooser reads a Size for speed alone. Neither leaves a guard.

#include <concepts>
#include <cstdint>
#include <ixjit/internal/size.hpp>

namespace ixjit::cpu {

/// For a choice of code. A fixed Size is itself. One that varies counts as some thousands for each
/// number that it is a product of, whatever it is in this call, so history does not shape the code.
std::int64_t typical(Size size);

/// For a number that a launch is passed, such as a block: each call works it out anew. Its
/// arithmetic saturates, a divisor below 1 counts as 1, and a comparison is an Amount of 0 or 1.
/// The Tape knows nothing of the result, so no guard should depend on it.
class Amount {
 public:
  Amount(Size size) : size_(size) {}
  Amount(std::integral auto fixed) : size_(fixed) {}

  Size size() const { return size_; }
  bool is(std::int64_t wanted) const { return size_.is(wanted); }

  friend Amount operator+(Amount a, Amount b);
  friend Amount operator-(Amount a, Amount b);
  friend Amount operator*(Amount a, Amount b);
  friend Amount operator/(Amount a, Amount b);
  friend Amount operator<(Amount a, Amount b);

  friend Amount least(Amount a, Amount b);
  friend Amount greatest(Amount a, Amount b);
  friend Amount ceil_div(Amount a, Amount b);
  friend Amount round_up(Amount a, Amount b) { return ceil_div(a, b) * b; }
  friend Amount select(Amount flag, Amount if_set, Amount otherwise);

 private:
  Size size_;
};

}  // namespace ixjit::cpu
