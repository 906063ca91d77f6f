#include "codegen/cpu/emit/arithmetic.hpp"

#include "base/fail.hpp"
#include "codegen/cpu/emit/builder.hpp"
#include "codegen/cpu/emit/casts.hpp"

namespace ixjit::cpu {
namespace {

struct FloorDivision {
  Value quotient;
  Value remainder;
};

FloorDivision floor_divide_integers(Value a, Value b) {
  const Value zero = a.builder->number(0, a.dtype);
  const Value would_trap = is_signed(a.dtype) ? (b == 0) | (b == -1) : b == 0;
  const Value divisor = select(~would_trap, b, 1);
  Value quotient = a / divisor;
  Value remainder = a - quotient * divisor;
  if (is_signed(a.dtype)) {
    const Value rounded_up = (remainder != 0) & ((remainder ^ divisor) < 0);
    quotient = select(b == -1, -a, quotient - convert(rounded_up, a.dtype));
    remainder = remainder + select(rounded_up, divisor, 0);
  }
  return {select(b == 0, zero, quotient), remainder};
}

/// Python's: the remainder is exact, and the quotient is the whole number that goes with it.
FloorDivision floor_divide_floats(Value a, Value b) {
  Builder& builder = *a.builder;
  const Value zero = builder.real(0, a.dtype);
  const Value truncated = a % b;
  const Value crosses = (truncated != 0) & ((truncated < 0) ^ (b < 0));
  const Value near = (a - truncated) / b - convert(crosses, a.dtype);
  const Value below = floor(near);
  const Value whole = select(near - below > builder.real(0.5, a.dtype), below + 1, below);
  return {select(b == 0, a / b, select(near == 0, copy_sign(zero, a / b), whole)),
          select(truncated == 0, copy_sign(zero, b), select(crosses, truncated + b, truncated))};
}

/// Smith's method, which scales by the divisor's larger part so that no square overflows.
Value divide_complex(ComplexParts a, ComplexParts b) {
  const Value real_leads = abs(b.real) >= abs(b.imaginary);
  const Value large = select(real_leads, b.real, b.imaginary);
  const Value small = select(real_leads, b.imaginary, b.real);
  const Value ratio = small / large;
  const Value scale = large.builder->real(1, large.dtype) / (large + small * ratio);
  const Value real = select(real_leads, a.real + a.imaginary * ratio, a.real * ratio + a.imaginary);
  const Value imaginary =
      select(real_leads, a.imaginary - a.real * ratio, a.imaginary * ratio - a.real);
  const Value by_zero = (large == 0) & (small == 0);
  return complex_of(select(by_zero, a.real / abs(large), real * scale),
                    select(by_zero, a.imaginary / abs(large), imaginary * scale));
}

Value apply_to_complex(Op op, Value first, Value second) {
  const ComplexParts a = parts_of(first);
  const ComplexParts b = second ? parts_of(second) : a;
  switch (op) {
    case Op::negate:
      return complex_of(-a.real, -a.imaginary);
    case Op::conjugate:
      return complex_of(a.real, -a.imaginary);
    case Op::add:
      return complex_of(a.real + b.real, a.imaginary + b.imaginary);
    case Op::subtract:
      return complex_of(a.real - b.real, a.imaginary - b.imaginary);
    case Op::multiply:
      return complex_of(a.real * b.real - a.imaginary * b.imaginary,
                        a.real * b.imaginary + a.imaginary * b.real);
    case Op::divide:
      return divide_complex(a, b);
    case Op::equal:
      return (a.real == b.real) & (a.imaginary == b.imaginary);
    default:
      ensure(op == Op::not_equal, "an operation that complex numbers lack");
      return (a.real != b.real) | (a.imaginary != b.imaginary);
  }
}

}  // namespace

Value apply(Op op, DType dtype, Value a, Value b) {
  if (is_complex(dtype)) return apply_to_complex(op, a, b);
  if (dtype == DType::boolean) {
    a = truth(a);
    if (b) b = truth(b);
  }
  switch (op) {
    case Op::negate:
      return -a;
    case Op::invert:
      return ~a;
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::floor_divide:
    case Op::modulo: {
      const FloorDivision division =
          is_float(dtype) ? floor_divide_floats(a, b) : floor_divide_integers(a, b);
      return op == Op::modulo ? division.remainder : division.quotient;
    }
    case Op::minimum:
      return is_float(dtype) ? select(a != a, a, min(a, b)) : min(a, b);
    case Op::maximum:
      return is_float(dtype) ? select(a != a, a, max(a, b)) : max(a, b);
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::equal:
      return a == b;
    case Op::not_equal:
      return a != b;
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    default:
      ensure(op == Op::conjugate, "an operation that is not arithmetic");
      return a;
  }
}

Value divide_coordinate(Op op, Value a, Value divisor, bool nonnegative) {
  // Below zero, the floor is the complement of the complement's quotient.
  const Value folded = nonnegative ? a : a ^ (a >> 63);
  Value quotient = reinterpret(reinterpret(folded, DType::u64) / divisor, DType::i64);
  if (!nonnegative) quotient = quotient ^ (a >> 63);
  return op == Op::quotient ? quotient : a - quotient * divisor;
}

}  // namespace ixjit::cpu
