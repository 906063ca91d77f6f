#include "codegen/cpu/scatter/reducer.hpp"

#include <array>
#include <fmt/core.h>
#include <limits>

#include "codegen/cpu/emit/arithmetic.hpp"
#include "codegen/cpu/emit/casts.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cpu {
namespace {

/// A 128-bit integer in two's complement.
struct WideInteger {
  Value low;   ///< u64
  Value high;  ///< i64

  static WideInteger of(Value packed) {
    const Value words = reinterpret(packed, DType::u64);
    return {extract(words, 0), reinterpret(extract(words, 1), DType::i64)};
  }
  Value packed() const { return reinterpret(join(std::array{low, high}), DType::c128); }
};

WideInteger add_wide(WideInteger a, WideInteger b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + convert(low < a.low, DType::i64)};
}

/// The floor of a mean, which fits in 64 bits as its terms did.
Value divide_wide(WideInteger sum, Value count) {
  Builder& b = *count.builder;
  // Below zero, the floor is the complement of the complement's quotient.
  const Value sign = sum.high >> 63;
  const Value low = sum.low ^ sign;
  const Value high = reinterpret(sum.high ^ sign, DType::u64);
  const Variable quotient(low / count);
  b.rarely(high != 0, [&] {
    // Long division: the dividend's bits leave at the top as the quotient's enter at the bottom.
    const Variable remainder(high);
    quotient.set(low);
    b.loop_at_least_once(b.number(0), b.number(64), 1, [&](Value) {
      const Value part = (remainder.get() << 1) | (quotient.get() >> 63);
      const Value fits = part >= count;
      remainder.set(select(fits, part - count, part));
      quotient.set((quotient.get() << 1) | convert(fits, DType::u64));
    });
  });
  return quotient.get() ^ sign;
}

Value mean_of(Value total, Value count, DType dtype) {
  if (is_integer(dtype)) {
    return convert(divide_wide(WideInteger::of(total), convert(count, DType::i64)), dtype);
  }
  if (!is_complex(dtype)) return total / convert(count, total.dtype);
  const auto [real, imaginary] = parts_of(total);
  const Value divisor = convert(count, real.dtype);
  return complex_of(real / divisor, imaginary / divisor);
}

Value highest_of(Builder& b, DType dtype) {
  if (is_float(dtype)) return b.real(std::numeric_limits<double>::infinity(), dtype);
  const auto unused_bits = 64 - 8 * size_of(dtype) + (is_signed(dtype) ? 1 : 0);
  return b.number(static_cast<std::int64_t>(~std::uint64_t{0} >> unused_bits), dtype);
}

// 1 is no identity of complex products: times an infinity, its zero part gives NaN. So a product of
// no factors has a mark for its real part: a signalling NaN, which no multiplication gives.

bool is_complex_product(const Reducer& reducer) {
  return reducer.reduce == Reduce::mul && is_complex(reducer.dtype);
}

/// With another `payload` it is an ordinary NaN.
Value empty_product(Builder& b, DType dtype, std::int64_t payload = 1) {
  const DType part = part_of(dtype);
  const Value infinity = reinterpret(highest_of(b, part), opaque_dtype(size_of(part)));
  return complex_of(reinterpret(infinity + payload, part), b.real(0, part));
}

Value is_empty_product(Value product) {
  const DType bits = opaque_dtype(size_of(part_of(product.dtype)));
  const auto real_bits = [&](Value number) { return reinterpret(parts_of(number).real, bits); };
  return real_bits(product) == real_bits(empty_product(*product.builder, product.dtype));
}

}  // namespace

DType Reducer::total_dtype() const {
  if (dtype == DType::boolean) return DType::u8;
  if (sums_exactly(reduce, dtype)) return DType::c128;
  return accumulator_dtype(reduce, dtype);
}

bool Reducer::runs_in_place() const {
  if (reduce == Reduce::assign) return true;
  if (!include_self || reduce == Reduce::mean) return false;
  return !is_half(dtype) || reduce == Reduce::amin || reduce == Reduce::amax;
}

bool Reducer::needs_count() const {
  return !include_self || reduce == Reduce::assign || reduce == Reduce::mean || is_complex(dtype);
}

Value Reducer::identity(Builder& b) const {
  const DType total = total_dtype();
  if (sums_exactly(reduce, dtype)) {
    return WideInteger{b.number(0, DType::u64), b.number(0)}.packed();
  }
  if (is_complex_product(*this)) return empty_product(b, total);
  // Adding +0 would turn a -0 into +0.
  if (is_complex(total)) {
    return complex_of(b.real(-0.0, part_of(total)), b.real(-0.0, part_of(total)));
  }
  switch (reduce) {
    case Reduce::assign:
      return b.number(0, total);
    case Reduce::mul:
      return b.number(1, total);
    case Reduce::amin:
      return dtype == DType::boolean ? b.number(1, total) : highest_of(b, total);
    case Reduce::amax:
      return is_float(total) ? -highest_of(b, total) : ~highest_of(b, total);
    default:
      return is_float(total) ? b.real(-0.0, total) : b.number(0, total);
  }
}

Value Reducer::lift(Value element) const {
  if (reduce == Reduce::assign) return as_stored(element);
  if (is_complex_product(*this)) {
    const Value other_nan = splat(empty_product(*element.builder, dtype, 2), element.lanes);
    return select(is_empty_product(element), other_nan, element);
  }
  if (!sums_exactly(reduce, dtype)) return cast(element, dtype, total_dtype());
  const Value word = convert(element, DType::i64);
  const Value high = is_signed(dtype) ? word >> 63 : word.builder->number(0);
  return WideInteger{reinterpret(word, DType::u64), high}.packed();
}

Value Reducer::combine(Value earlier, Value later) const {
  if (reduce == Reduce::assign) return later;
  if (sums_exactly(reduce, dtype)) {
    return add_wide(WideInteger::of(earlier), WideInteger::of(later)).packed();
  }
  if (is_complex_product(*this)) {
    const Value product = apply(Op::multiply, dtype, earlier, later);
    return select(is_empty_product(earlier), later,
                  select(is_empty_product(later), earlier, product));
  }
  return apply(combining_op(reduce, dtype), total_dtype(), earlier, later);
}

Value Reducer::finish(Value old, Value total, Value count) const {
  if (reduce == Reduce::assign) return total;
  if (include_self) total = combine(lift(old), total);
  if (reduce == Reduce::mean) total = mean_of(total, count + (include_self ? 1 : 0), dtype);
  return is_half(dtype) ? cast(total, DType::f32, dtype) : total;
}

void Reducer::update_in_place(Value place, Value element) const {
  Builder& b = *place.builder;
  b.store(place, finish(b.load(place, dtype, element.lanes), lift(element), b.number(1)));
}

void Reducer::describe(Spec& spec) const {
  spec.fix(reduce);
  spec.fix(include_self);
  spec.fix(dtype);
}

std::string Reducer::to_string() const {
  constexpr std::array names{"assign", "add", "mul", "mean", "amin", "amax"};
  return fmt::format("{}.{}{}", names.at(static_cast<std::size_t>(reduce)), name_of(dtype),
                     include_self ? "" : " without self");
}

}  // namespace ixjit::cpu
