#include "templates/core/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "base/overloaded.hpp"

namespace ixjit {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64,
              "a 64-bit integer must reach its float dtype with one rounding");

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  ///< if not, the top exponent holds numbers too, and only one NaN
};

FloatFormat float_format_of(DType dtype) {
  switch (dtype) {
    case DType::f8e4m3fn:
      return {4, 3, false};
    case DType::f8e5m2:
      return {5, 2};
    case DType::f16:
      return {5, 10};
    case DType::bf16:
      return {8, 7};
    case DType::f32:
      return {8, 23};
    default:
      return {11, 52};
  }
}

std::uint64_t float_bits(long double value, DType dtype) {
  if (dtype == DType::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  // A number that varies comes here at every call, and is most often this.
  if (const auto single = static_cast<float>(value); dtype == DType::f32 && std::isnormal(single)) {
    return std::bit_cast<std::uint32_t>(single);
  }
  const auto [exponent_bits, fraction_bits, has_infinity] = float_format_of(dtype);
  const std::uint64_t sign_bit = std::uint64_t{1} << (exponent_bits + fraction_bits);
  const std::uint64_t sign = std::signbit(value) ? sign_bit : 0;
  const std::uint64_t unit = std::uint64_t{1} << fraction_bits;
  const std::uint64_t overflow = has_infinity ? sign_bit - unit : sign_bit - 1;
  if (std::isnan(value)) return sign | overflow | (unit >> 1);
  if (std::isinf(value)) return sign | overflow;
  if (value == 0) return sign;

  // The leading one of a normal number carries into the exponent, as does a rounding upward.
  const int least_exponent = 2 - (1 << (exponent_bits - 1));
  const int exponent = std::max(std::ilogb(value), least_exponent);
  const auto significand = static_cast<std::uint64_t>(
      std::nearbyint(std::scalbn(std::fabs(value), fraction_bits - exponent)));
  const auto steps = static_cast<std::uint64_t>(exponent - least_exponent);
  return sign | std::min(steps * unit + significand, overflow);
}

/// Exact for every 64-bit integer. It pins one that varies.
long double real_part(const Scalar& number) {
  return std::visit(Overloaded{[](Scalar::Huge huge) -> long double { return huge.nearest; },
                               [](Scalar::Complex complex) -> long double { return complex.real; },
                               [](Scalar::Varying varying) { return real_part(pinned(varying)); },
                               [](auto value) { return static_cast<long double>(value); }},
                    number.value);
}

double imaginary_part(const Scalar& number) {
  const auto* complex = std::get_if<Scalar::Complex>(&number.value);
  return complex == nullptr ? 0 : complex->imaginary;
}

int width_of(DType dtype) {
  return dtype == DType::boolean ? 1 : 8 * static_cast<int>(size_of(dtype));
}

std::uint64_t integer_bits(std::string_view operation, const Scalar& number, DType dtype) {
  const int width = width_of(dtype);
  const long double end = std::scalbn(1.0L, is_signed(dtype) ? width - 1 : width);
  const long double begin = is_signed(dtype) ? -end : 0;
  const long double value = real_part(number);
  const bool holds = value >= begin && value < end && value == std::trunc(value) &&
                     imaginary_part(number) == 0 &&
                     !std::holds_alternative<Scalar::Huge>(number.value);
  if (!holds) {
    fail(ErrorKind::value, "{}: {} cannot hold the number {}; convert the tensor with astype",
         operation, name_of(dtype), to_string(number));
  }
  const std::uint64_t bits = value < 0
                                 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                 : static_cast<std::uint64_t>(value);
  return bits & (~std::uint64_t{0} >> (64 - width));
}

// What each call does with a number that varies. `Number` says what its word holds.

template <class Number>
std::int64_t rounded_word(std::int64_t word, std::int64_t dtype) {
  return static_cast<std::int64_t>(
      float_bits(std::bit_cast<Number>(word), static_cast<DType>(dtype)));
}

std::int64_t is_whole_word(std::int64_t word, std::int64_t /*unused*/) {
  const auto value = std::bit_cast<double>(word);
  return value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value) ? 1 : 0;
}

std::int64_t whole_word(std::int64_t word, std::int64_t /*unused*/) {
  return is_whole_word(word, 0) != 0 ? static_cast<std::int64_t>(std::bit_cast<double>(word)) : 0;
}

/// The low bits of the element for a number that varies; any others are zero. None if it is not an
/// i64 that `dtype` holds, and must be.
std::optional<Size> varying_bits(const Scalar& number, DType dtype) {
  const std::optional<Size> of_float = float_bits_in(number);
  const Size word = of_float ? *of_float : integer_in(number).value_or(0);
  if (is_float(dtype) || is_complex(dtype)) {
    return applied(of_float ? rounded_word<double> : rounded_word<std::int64_t>, word,
                   static_cast<int>(is_complex(dtype) ? part_of(dtype) : dtype));
  }
  if (of_float && applied(is_whole_word, word) == 0) return std::nullopt;
  const Size value = of_float ? applied(whole_word, word) : word;
  const int digits = std::min(width_of(dtype) - (is_signed(dtype) ? 1 : 0), 63);
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (63 - digits);
  if (value < (is_signed(dtype) ? -most - 1 : 0) || value > most) return std::nullopt;
  return value;
}

}  // namespace

DType default_dtype(const Scalar& number) {
  if (std::holds_alternative<bool>(number.value)) return DType::boolean;
  if (float_bits_in(number)) return DType::f64;
  return std::holds_alternative<Scalar::Complex>(number.value) ? DType::c128 : DType::i64;
}

bool is_integral(const Scalar& number) { return default_dtype(number) <= DType::i64; }

Size saturated_i64(const Scalar& number) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (const std::optional<Size> exact = integer_in(number)) return *exact;
  return real_part(number) < 0 ? Limits::min() : Limits::max();
}

SizedBits to_bits(std::string_view operation, const Scalar& number, DType dtype) {
  if (std::holds_alternative<Scalar::Varying>(number.value)) {
    if (const std::optional<Size> bits = varying_bits(number, dtype)) return *bits;
  }
  if (dtype == DType::boolean || is_integer(dtype)) return {integer_bits(operation, number, dtype)};
  if (is_complex(dtype)) {
    const std::uint64_t real = float_bits(real_part(number), part_of(dtype));
    const std::uint64_t imaginary = float_bits(imaginary_part(number), part_of(dtype));
    return dtype == DType::c64 ? Bits{real | imaginary << 32} : Bits{real, imaginary};
  }
  if (imaginary_part(number) != 0) {
    fail(ErrorKind::type,
         "{}: {} cannot hold the complex number {}; convert the tensor with astype", operation,
         name_of(dtype), to_string(number));
  }
  return {float_bits(real_part(number), dtype)};
}

void require_kind(std::string_view operation, const Scalar& number, DType dtype) {
  const bool is_lost = dtype == DType::boolean ? default_dtype(number) != DType::boolean
                                               : is_integer(dtype) && !is_integral(number);
  if (!is_lost) return;
  fail(ErrorKind::type,
       "{}: the number {} does not mix with a tensor of {}; convert the tensor with astype, or "
       "write {}",
       operation, to_string(number), name_of(dtype),
       dtype == DType::boolean ? "True or False" : "an integer");
}

std::string to_string(const Scalar& number) {
  return std::visit(
      Overloaded{[](bool flag) -> std::string { return flag ? "True" : "False"; },
                 [](Scalar::Huge huge) { return fmt::format("{:.0f}", huge.nearest); },
                 [](Scalar::Complex z) { return fmt::format("({}{:+}j)", z.real, z.imaginary); },
                 [](double value) {
                   const std::string text = fmt::format("{}", value);
                   return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
                 },
                 [](Scalar::Varying varying) { return to_string(hint_of(varying)); },
                 [](auto value) { return std::to_string(value); }},
      number.value);
}

}  // namespace ixjit
