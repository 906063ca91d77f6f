// The expansions of casts.

#include <cmath>
#include <limits>

#include "codegen/terms/expansions.hpp"

namespace ixjit {
namespace {

/// A float with less range than f32.
struct Minifloat {
  DType dtype;
  std::int64_t fraction_bits;
  std::int64_t bias;
  std::int64_t overflow;  ///< the least magnitude that is not finite
  std::int64_t nan;

  static Minifloat of(DType dtype) {
    if (dtype == DType::f16) return {dtype, 10, 15, 0x7c00, 0x7e00};
    return dtype == DType::f8e5m2 ? Minifloat{dtype, 2, 15, 0x7c, 0x7e}
                                  : Minifloat{dtype, 3, 7, 0x7f, 0x7f};
  }

  std::int64_t sign() const { return std::int64_t{1} << (8 * size_of(dtype) - 1); }
  std::int64_t missing_bits() const { return 32 - 8 * size_of(dtype); }
  std::int64_t dropped_bits() const { return 23 - fraction_bits; }
  /// The difference between f32's exponent bias and its own, in an f32's exponent field.
  std::int64_t rebias() const { return (127 - bias) << 23; }
  double least() const { return std::ldexp(1.0, static_cast<int>(1 - bias - fraction_bits)); }
};

/// Drops the low `count` bits, rounding to nearest even.
Symbol round_off(Symbol bits, std::int64_t count) {
  return (bits + ((std::int64_t{1} << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Symbol widen(Symbol small) {
  const Minifloat format = Minifloat::of(small.dtype());
  const Symbol bits = small.bits().to(DType::i32);
  const Symbol size = bits & (format.sign() - 1);
  const Symbol shifted = size << format.dropped_bits();
  const Symbol subnormal = size.to(DType::f32) * small.real(format.least(), DType::f32);
  const Symbol finite = choose(size < (std::int64_t{1} << format.fraction_bits),
                               subnormal.as(DType::i32), shifted + format.rebias());
  const Symbol magnitude = choose(size >= format.overflow, shifted | 0x7f800000, finite);
  return (magnitude | ((bits & format.sign()) << format.missing_bits())).as(DType::f32);
}

Symbol narrow(Symbol single, DType dtype) {
  const Minifloat format = Minifloat::of(dtype);
  const Symbol size = single.absolute().as(DType::i32);
  // Adding this leaves a subnormal's bits, rounded by the hardware, at the bottom of the sum.
  const Symbol floor = single.real(format.least() * 0x1p23, DType::f32);
  const Symbol subnormal = (single.absolute() + floor).as(DType::i32) - floor.as(DType::i32);
  const Symbol normal =
      expand_op(Op::minimum, round_off(size - format.rebias(), format.dropped_bits()),
                size.like(format.overflow));
  const Symbol finite = choose(size < format.rebias() + (1 << 23), subnormal, normal);
  const Symbol nan = ((size >> format.dropped_bits()) & (format.sign() - 1)) | format.nan;
  const Symbol sign = (single.as(DType::i32) >> format.missing_bits()) & format.sign();
  return (choose(single.is_nan(), nan, finite) | sign).to(opaque_dtype(size_of(dtype))).as(dtype);
}

Symbol narrow_to_bf16(Symbol single) {
  const Symbol bits = single.bits();
  const Symbol rounded = choose(single.is_nan(), (bits >> 16) | 0x40, round_off(bits, 16));
  return rounded.to(DType::u16).as(DType::bf16);
}

/// An f32 that rounds to a narrower float as `a` itself would: what is cut off shows as an odd last
/// bit.
Symbol single_rounded_to_odd(Symbol a) {
  if (a.dtype() == DType::f32 || size_of(a.dtype()) <= 2) return a.to(DType::f32);
  if (is_integer(a.dtype()) && size_of(a.dtype()) == 8) {
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    const Symbol sticky = (a | ((a & 0x7ff) + 0x7ff)) & ~std::int64_t{0x7ff};
    a = choose(is_signed(a.dtype()) ? (a >= exact) | (a <= -exact) : a >= exact, sticky, a);
  }
  const Symbol wide = a.to(DType::f64);
  const Symbol nearest = wide.to(DType::f32);
  const Symbol back = nearest.to(DType::f64);
  const Symbol toward_zero = nearest.bits() - (back.absolute() > wide.absolute()).to(DType::u32);
  return (toward_zero | (back != wide).to(DType::u32)).as(DType::f32);
}

Symbol saturate(Symbol real, DType integer) {
  const int bits = 8 * static_cast<int>(size_of(integer)) - (is_signed(integer) ? 1 : 0);
  const Symbol limit = real.real(std::ldexp(1.0, bits), real.dtype());
  const Symbol lowest = is_signed(integer) ? -limit : real.like(0);
  const Symbol raised = choose(real.is_nan(), real.like(0), choose(real > lowest, real, lowest));

  // Every vector unit converts to i32, so narrower integers go through it.
  const DType through = size_of(integer) < 4 ? DType::i32 : integer;
  return choose(real >= limit, highest_of(real, integer).to(through), raised.to(through))
      .to(integer);
}

}  // namespace

Symbol highest_of(Symbol any, DType dtype) {
  if (is_float(dtype)) return any.real(std::numeric_limits<double>::infinity(), dtype);
  const auto unused_bits = 64 - 8 * size_of(dtype) + (is_signed(dtype) ? 1 : 0);
  return any.number(static_cast<std::int64_t>(~std::uint64_t{0} >> unused_bits), dtype);
}

Symbol expand_cast(Symbol a, DType to) {
  const DType from = a.dtype();
  if (from == to) return a;
  if (is_complex(from)) {
    if (to == DType::boolean) return (a.real_part() != 0) | (a.imaginary_part() != 0);
    if (!is_complex(to)) return expand_cast(a.real_part(), to);
    return complex_of(a.real_part().to(part_of(to)), a.imaginary_part().to(part_of(to)));
  }
  if (is_complex(to)) return complex_of(expand_cast(a, part_of(to)), a.number(0, part_of(to)));
  if (from == DType::boolean) return expand_cast(a.to(DType::u8), to);
  if (from == DType::f16) return expand_cast(a.to(DType::f32), to);
  if (from == DType::bf16) return expand_cast((a.bits().to(DType::i32) << 16).as(DType::f32), to);
  if (is_float8(from)) return expand_cast(widen(a), to);
  if (to == DType::boolean) return a != 0;
  if (is_float8(to)) return narrow(single_rounded_to_odd(a), to);
  if (to == DType::f16) return single_rounded_to_odd(a).to(to);
  if (to == DType::bf16) return narrow_to_bf16(single_rounded_to_odd(a));
  return is_float(from) && is_integer(to) ? saturate(a, to) : a.to(to);
}

Formula f16_conversion_from(DType from) {
  return {from, from, [from](Symbol a, Symbol) {
            return from == DType::f16 ? widen(a) : narrow(a, DType::f16);
          }};
}

}  // namespace ixjit
