#pragma once

// Arithmetic on numbers that only a launch reads, such as its grid. The Tape is told nothing of the
// results, so they cost no proofs and leave no guards. Combine them only by these or by `applied`:
// a plain sum of them would be guarded against overflow.

#include <cstdint>
#include <ixjit/internal/size.hpp>

#include "base/arithmetic.hpp"

namespace ixjit::cuda::per_call {

inline Size add(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) { return wrapping_add(x, y); }, a, b);
}

inline Size multiply(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) { return wrapping_multiply(x, y); }, a, b);
}

inline Size least(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) { return x < y ? x : y; }, a, b);
}

inline Size divide_down(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) { return y > 0 ? floor_div(x, y) : 0; }, a, b);
}

inline Size divide_up(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) { return y > 0 ? ceil_div(x, y) : 0; }, a, b);
}

/// 1 if `a < b`, else 0.
inline Size less(Size a, Size b) {
  return applied([](std::int64_t x, std::int64_t y) -> std::int64_t { return x < y; }, a, b);
}

/// `value`, or 0 in a call in which `condition` is 0.
inline Size only_if(Size condition, Size value) {
  if (condition.is(0) || value.is(0)) return 0;
  if (!condition.varies()) return value;
  return applied([](std::int64_t x, std::int64_t y) { return x != 0 ? y : 0; }, condition, value);
}

}  // namespace ixjit::cuda::per_call
