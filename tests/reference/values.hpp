#pragma once

#include "tests/reference/array.hpp"

namespace reference {

enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  minimum,
  maximum,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

/// One operation, rounded to the precision in which the inexact `dtype` computes.
Number compute(Binary op, DType dtype, Number a, Number b);

/// One exact operation on integers. A sum or product of two elements is right modulo 2^64.
Wide compute(Binary op, Wide a, Wide b);

/// Operands broadcast, and integers widen. A number beside a 16-bit float is given as an `f32`.
Array binary(Binary op, const Array& a, const Array& b);

Array negative(const Array& x);
Array invert(const Array& x);
/// Of each real element, rounded or wrapped once.
Array mapped(const Array& x, long double (*function)(long double));
Array astype(const Array& x, DType dtype);
Array where(const Array& mask, const Array& a, const Array& b);
Array arange(Int n, DType dtype);

}  // namespace reference
