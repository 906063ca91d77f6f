// Arithmetic. Casts are in casts.cpp, and `exp` and `log` in exponentials.cpp.

#include "codegen/terms/expansions.hpp"

#include "base/fail.hpp"

namespace ixjit {
namespace {

struct FloorDivision {
  Symbol quotient;
  Symbol remainder;
};

FloorDivision floor_divide_integers(Symbol a, Symbol b) {
  const bool has_sign = is_signed(a.dtype());
  const Symbol would_trap = has_sign ? (b == 0) | (b == -1) : b == 0;
  const Symbol divisor = choose(would_trap, b.like(1), b);
  Symbol quotient = a / divisor;
  Symbol remainder = a - quotient * divisor;
  if (has_sign) {
    const Symbol rounded_up = (remainder != 0) & ((remainder ^ divisor) < 0);
    quotient = choose(b == -1, -a, quotient - rounded_up.to(a.dtype()));
    remainder = remainder + choose(rounded_up, divisor, 0);
  }
  return {choose(b == 0, a.like(0), quotient), remainder};
}

/// Python's: the remainder is exact, and the quotient is the whole number that goes with it.
FloorDivision floor_divide_floats(Symbol a, Symbol b) {
  const DType dtype = a.dtype();
  const auto zero_like = [&](Symbol sign) { return a.like(0).then(Op::copy_sign, dtype, sign); };
  const Symbol truncated = a.then(Op::fmod, dtype, b);
  const Symbol crosses = (truncated != 0) & ((truncated < 0) ^ (b < 0));
  const Symbol near = (a - truncated) / b - crosses.to(dtype);
  const Symbol below = near.then(Op::floor, dtype);
  const Symbol whole = choose(near - below > a.real(0.5, dtype), below + 1, below);
  return {choose(b == 0, a / b, choose(near == 0, zero_like(a / b), whole)),
          choose(truncated == 0, zero_like(b), choose(crosses, truncated + b, truncated))};
}

FloorDivision divide_coordinate(Symbol a, Symbol divisor, bool nonnegative) {
  const auto divided = [&](Symbol size) { return (size.bits() / divisor.bits()).as(a.dtype()); };
  // Below zero, the floor is the complement of the complement's quotient.
  const Symbol sign = a >> (8 * size_of(a.dtype()) - 1);
  const Symbol quotient = nonnegative ? divided(a) : divided(a ^ sign) ^ sign;
  return {quotient, a - quotient * divisor};
}

Symbol shift(Op op, Symbol a, Symbol count) {
  const std::int64_t last = 8 * size_of(a.dtype()) - 1;
  const Symbol fits = count.bits() <= last;
  const Symbol shifted = a.then(op, a.dtype(), choose(fits, count, last));
  return op == Op::shift_right && is_signed(a.dtype()) ? shifted : choose(fits, shifted, 0);
}

/// Adding the least float that has no fraction leaves the rounding to the hardware.
Symbol round_to_even(Symbol a) {
  const Symbol whole = a.real(a.dtype() == DType::f32 ? 0x1p23 : 0x1p52, a.dtype());
  const Symbol rounded = (a.absolute() + whole - whole).then(Op::copy_sign, a.dtype(), a);
  return choose(a.absolute() < whole, rounded, a);
}

/// `(a + bi) / (c + di)` by Smith's method, which scales by the divisor's larger part so that no
/// square overflows.
Symbol divide_complex(Symbol a, Symbol b, Symbol c, Symbol d) {
  const Symbol real_leads = c.absolute() >= d.absolute();
  const Symbol large = choose(real_leads, c, d);
  const Symbol small = choose(real_leads, d, c);
  const Symbol ratio = small / large;
  const Symbol scale = large.like(1) / (large + small * ratio);
  const Symbol real = choose(real_leads, a + b * ratio, a * ratio + b);
  const Symbol imaginary = choose(real_leads, b - a * ratio, b * ratio - a);
  const Symbol by_zero = (large == 0) & (small == 0);
  return complex_of(choose(by_zero, a / large.absolute(), real * scale),
                    choose(by_zero, b / large.absolute(), imaginary * scale));
}

/// `(a + bi) op (c + di)`
Symbol expand_complex(Op op, Symbol a, Symbol b, Symbol c, Symbol d) {
  switch (op) {
    case Op::negate:
      return complex_of(-a, -b);
    case Op::conjugate:
      return complex_of(a, -b);
    case Op::add:
      return complex_of(a + c, b + d);
    case Op::subtract:
      return complex_of(a - c, b - d);
    case Op::multiply:
      return complex_of(a * c - b * d, a * d + b * c);
    case Op::divide:
      return divide_complex(a, b, c, d);
    case Op::equal:
      return (a == c) & (b == d);
    default:
      ensure(op == Op::not_equal, "an operation that complex numbers lack");
      return (a != c) | (b != d);
  }
}

}  // namespace

Symbol expand_op(Op op, Symbol a, Symbol b) {
  const DType dtype = a.dtype();
  if (is_complex(dtype)) {
    return expand_complex(op, a.real_part(), a.imaginary_part(), b.real_part(), b.imaginary_part());
  }
  if (op == Op::floor_divide || op == Op::modulo) {
    const auto [quotient, remainder] =
        is_float(dtype) ? floor_divide_floats(a, b) : floor_divide_integers(a, b);
    return op == Op::modulo ? remainder : quotient;
  }
  if (op == Op::minimum || op == Op::maximum) {
    const Symbol winner = choose(op == Op::minimum ? a < b : a > b, a, b);
    return is_float(dtype) ? choose(a.is_nan(), a, winner) : winner;
  }
  if (op == Op::shift_left || op == Op::shift_right) return shift(op, a, b);
  if (op == Op::absolute && !is_float(dtype)) return choose(a < 0, -a, a);
  if (op == Op::round) return round_to_even(a);
  if (op == Op::exp) return expand_exp(a);
  if (op == Op::log) return expand_log(a);
  const DType result = is_comparison(op) ? DType::boolean : dtype;
  return a.then(op, result, traits_of(op).arity == 2 ? b : Symbol{});
}

Formula formula_of(const Instruction& instruction, DType from) {
  const Op op = instruction.op;
  return {from, from, [&](Symbol a, Symbol b) {
            if (op == Op::cast) return expand_cast(a, instruction.dtype);
            if (traits_of(op).kind == OpTraits::Kind::move) {
              return a.then(op, instruction.dtype, op == Op::pair ? b : Symbol{});
            }
            if (!is_division(op)) return expand_op(op, a, b);
            const auto [quotient, remainder] = divide_coordinate(a, b, instruction.nonnegative);
            return op == Op::quotient ? quotient : remainder;
          }};
}

}  // namespace ixjit
