#include "codegen/cpu/emit/casts.hpp"

#include <array>
#include <cmath>

#include "codegen/cpu/emit/builder.hpp"

namespace ixjit::cpu {
namespace {

/// The difference between the exponent biases of f32 and f16, in an f32's exponent field.
constexpr std::int64_t f16_rebias = std::int64_t{127 - 15} << 23;

Value widen_half(Value half) {
  Builder& b = *half.builder;
  const Value bits = convert(reinterpret(half, DType::u16), DType::i32);
  if (half.dtype == DType::bf16) return reinterpret(bits << 16, DType::f32);
  if (b.target().converts_f16) return convert(half, DType::f32);

  const Value size = bits & 0x7fff;
  const Value normal = (size << 13) + f16_rebias;
  const Value subnormal = convert(size, DType::f32) * b.real(0x1p-24, DType::f32);
  const Value finite = select(size < 0x400, reinterpret(subnormal, DType::i32), normal);
  const Value magnitude = select(size >= 0x7c00, normal + f16_rebias, finite);
  return reinterpret(magnitude | ((bits & 0x8000) << 16), DType::f32);
}

/// Drops the low `count` bits, rounding to nearest even.
Value round_off(Value bits, std::int64_t count) {
  return (bits + ((std::int64_t{1} << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Value narrow_to_half(Value single, DType half) {
  Builder& b = *single.builder;
  if (half == DType::f16 && b.target().converts_f16) return convert(single, half);
  const Value bits = reinterpret(single, DType::u32);
  const Value is_nan = single != single;
  if (half == DType::bf16) {
    const Value rounded = select(is_nan, (bits >> 16) | 0x40, round_off(bits, 16));
    return reinterpret(convert(rounded, DType::u16), half);
  }
  // Adding a half leaves a subnormal's bits, rounded by the hardware, at the bottom of the sum.
  const Value size = reinterpret(abs(single), DType::i32);
  const Value subnormal = reinterpret(abs(single) + b.real(0.5, DType::f32), DType::i32);
  const Value normal = min(round_off(size - f16_rebias, 13), 0x7c00);
  const Value finite = select(size < 0x38800000, subnormal - 0x3f000000, normal);
  const Value magnitude = select(is_nan, ((size >> 13) & 0x3ff) | 0x7e00, finite);
  return reinterpret(convert(magnitude | ((bits >> 16) & 0x8000), DType::u16), half);
}

/// An f32 that rounds to a half as `a` itself would: what is cut off shows as an odd last bit.
Value single_rounded_to_odd(Value a) {
  if (a.dtype == DType::f32 || size_of(a.dtype) <= 2) return convert(a, DType::f32);
  if (is_integer(a.dtype) && size_of(a.dtype) == 8) {
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    const Value sticky = (a | ((a & 0x7ff) + 0x7ff)) & ~std::int64_t{0x7ff};
    a = select(is_signed(a.dtype) ? (a >= exact) | (a <= -exact) : a >= exact, sticky, a);
  }
  const Value wide = convert(a, DType::f64);
  const Value nearest = convert(wide, DType::f32);
  const Value back = convert(nearest, DType::f64);
  const Value bits = reinterpret(nearest, DType::u32);
  const Value toward_zero = bits - convert(abs(back) > abs(wide), DType::u32);
  return reinterpret(toward_zero | convert(back != wide, DType::u32), DType::f32);
}

Value saturate(Value real, DType integer) {
  Builder& b = *real.builder;
  const int bits = 8 * static_cast<int>(size_of(integer)) - (is_signed(integer) ? 1 : 0);
  const auto highest = static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - bits));
  const Value limit = b.real(std::ldexp(1.0, bits), real.dtype);
  const Value lowest = is_signed(integer) ? -limit : b.real(0, real.dtype);

  // Every vector unit converts to i32, so narrower integers go through it.
  const DType through = size_of(integer) < 4 ? DType::i32 : integer;
  const Value raised = select(real == real, max(real, lowest), 0);
  return convert(select(real >= limit, b.number(highest, through), convert(raised, through)),
                 integer);
}

}  // namespace

Value truth(Value flag) { return flag.dtype == DType::boolean ? flag : flag != 0; }

Value as_stored(Value value) {
  return value.dtype == DType::boolean ? convert(value, DType::u8) : value;
}

ComplexParts parts_of(Value complex) {
  const Value parts = reinterpret(complex, part_of(complex.dtype));
  return {extract(parts, 0), extract(parts, 1)};
}

Value complex_of(Value real, Value imaginary) {
  return reinterpret(join(std::array{real, imaginary}),
                     real.dtype == DType::f32 ? DType::c64 : DType::c128);
}

Value cast(Value a, DType from, DType to) {
  if (from == to) return a;
  if (is_complex(from)) {
    const auto [real, imaginary] = parts_of(a);
    if (to == DType::boolean) return (real != 0) | (imaginary != 0);
    if (!is_complex(to)) return cast(real, real.dtype, to);
    return complex_of(convert(real, part_of(to)), convert(imaginary, part_of(to)));
  }
  if (is_complex(to)) {
    return complex_of(cast(a, from, part_of(to)), a.builder->real(0, part_of(to)));
  }
  if (from == DType::boolean) return cast(convert(truth(a), DType::u8), DType::u8, to);
  if (is_half(from)) return cast(widen_half(a), DType::f32, to);
  if (to == DType::boolean) return a != 0;
  if (is_half(to)) return narrow_to_half(single_rounded_to_odd(a), to);
  return is_float(from) && is_integer(to) ? saturate(a, to) : convert(a, to);
}

}  // namespace ixjit::cpu
