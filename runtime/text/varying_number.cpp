#include "runtime/text/varying_number.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <ixjit/internal/expressions.hpp>

#include "runtime/text/python_number.hpp"

namespace ixjit::text {
namespace {

/// `Function` on doubles, each as its bits. A truth is 0 or 1.
template <auto Function>
std::int64_t on_bits(std::int64_t a, std::int64_t b) {
  const auto result = Function(std::bit_cast<double>(a), std::bit_cast<double>(b));
  if constexpr (std::same_as<decltype(result), const bool>) {
    return result ? 1 : 0;
  } else {
    return std::bit_cast<std::int64_t>(result);
  }
}

double negative_of(double a, double /*unused*/) { return -a; }
double power_of(double a, double b) { return std::pow(a, b); }

struct FloatOperator {
  std::string_view symbol;
  Size::Pure function;
};

constexpr std::array<FloatOperator, 5> float_operators{{{"+", on_bits<std::plus<double>{}>},
                                                        {"-", on_bits<std::minus<double>{}>},
                                                        {"*", on_bits<std::multiplies<double>{}>},
                                                        {"/", on_bits<std::divides<double>{}>},
                                                        {"**", on_bits<power_of>}}};

constexpr std::array<FloatOperator, 6> float_comparisons{
    {{"==", on_bits<std::equal_to<double>{}>},
     {"!=", on_bits<std::not_equal_to<double>{}>},
     {"<", on_bits<std::less<double>{}>},
     {"<=", on_bits<std::less_equal<double>{}>},
     {">", on_bits<std::greater<double>{}>},
     {">=", on_bits<std::greater_equal<double>{}>}}};

std::optional<Size> bits_as_float(const Scalar& number) {
  const auto convert = [](std::int64_t value, std::int64_t /*unused*/) {
    return std::bit_cast<std::int64_t>(static_cast<double>(value));
  };
  const std::optional<Size> integer = integer_in(number);
  return integer ? applied(convert, *integer) : float_bits_in(number);
}

std::optional<Scalar> calculate_floats(std::string_view symbol, Size a, Size b) {
  const auto* comparison = std::ranges::find(float_comparisons, symbol, &FloatOperator::symbol);
  if (comparison != float_comparisons.end()) return applied(comparison->function, a, b) == 1;
  const auto* found = std::ranges::find(float_operators, symbol, &FloatOperator::symbol);
  const auto is_zero = [](Size bits) {
    return applied(on_bits<std::equal_to<double>{}>, bits) == 1;
  };
  if (found == float_operators.end() || (symbol == "/" && is_zero(b)) ||
      (symbol == "**" && b < 0 && is_zero(a))) {
    return std::nullopt;
  }
  return float_scalar(applied(found->function, a, b));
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
  return float_scalar(applied(on_bits<negative_of>, *bits));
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
