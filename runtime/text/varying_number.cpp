#include "runtime/text/varying_number.hpp"

#include <bit>
#include <ixjit/internal/expressions.hpp>
#include <ixjit/internal/floats.hpp>

#include "runtime/text/python_number.hpp"

namespace ixjit::text {
namespace {

std::int64_t negated_float(std::int64_t bits, std::int64_t /*unused*/) {
  return std::bit_cast<std::int64_t>(-std::bit_cast<double>(bits));
}

std::optional<Size> bits_as_float(const Scalar& number) {
  const std::optional<Size> integer = integer_in(number);
  return integer ? float_of_integer(*integer) : float_bits_in(number);
}

std::optional<Scalar> calculate_floats(std::string_view symbol, Size a, Size b) {
  const auto is_zero = [](Size bits) { return float_operation("==", bits, 0) == Size(1); };
  if ((symbol == "/" && is_zero(b)) || (symbol == "**" && b < 0 && is_zero(a))) return std::nullopt;
  const std::optional<Size> result = float_operation(symbol, a, b);
  if (!result) return std::nullopt;
  const bool compares = symbol.find_first_of("<=>") != std::string_view::npos;
  return compares ? Scalar(*result == 1) : float_scalar(*result);
}

std::optional<Size> calculate_integers(std::string_view symbol, Size a, Size b) {
  if (symbol == "+") return checked_add(a, b);
  if (symbol == "*") return checked_multiply(a, b);
  if (symbol == "-") {
    const std::optional<Size> opposite = checked_multiply(b, -1);
    return opposite ? checked_add(a, *opposite) : opposite;
  }
  if (symbol == "**" && b.is(2)) return checked_multiply(a, a);
  if ((symbol != "//" && symbol != "%") || b == 0) return std::nullopt;
  if (b > 0) return symbol == "//" ? floor_div(a, b) : floor_mod(a, b);

  const std::optional<Size> dividend = checked_multiply(a, -1);
  const std::optional<Size> divisor = checked_multiply(b, -1);
  if (!dividend || !divisor) return std::nullopt;
  return symbol == "//" ? floor_div(*dividend, *divisor) : -floor_mod(*dividend, *divisor);
}

}  // namespace

std::optional<Scalar> calculate_on_tape(std::string_view symbol, const Scalar& a) {
  if (symbol == "+") return a;
  if (integer_in(a)) return calculate_on_tape("-", symbol == "~" ? -1 : 0, a);
  const std::optional<Size> bits = float_bits_in(a);
  if (symbol != "-" || !bits) return std::nullopt;
  return float_scalar(applied(negated_float, *bits));
}

std::optional<Scalar> calculate_on_tape(std::string_view symbol, const Scalar& a, const Scalar& b) {
  const std::optional<Size> i = integer_in(a);
  const std::optional<Size> j = integer_in(b);
  if (i && j && symbol != "/") {
    if (const std::optional<bool> holds = compare(symbol, *i, *j)) return *holds;
    const std::optional<Size> result = calculate_integers(symbol, *i, *j);
    return result ? std::optional(integer_scalar(*result)) : std::nullopt;
  }
  const std::optional<Size> left = bits_as_float(a);
  const std::optional<Size> right = bits_as_float(b);
  return left && right ? calculate_floats(symbol, *left, *right) : std::nullopt;
}

}  // namespace ixjit::text
