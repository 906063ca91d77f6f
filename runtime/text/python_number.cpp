#include "runtime/text/python_number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ixjit/internal/expressions.hpp>
#include <limits>
#include <string>

#include "base/fail.hpp"
#include "base/overloaded.hpp"

namespace ixjit::text {
namespace {

using Complex = std::complex<double>;

/// The first size that a WideInteger may be unable to hold.
constexpr double wide_limit = 0x1p126;

std::optional<WideInteger> integer_of(const PythonNumber& number) {
  if (const auto* flag = std::get_if<bool>(&number)) return *flag ? 1 : 0;
  if (const auto* integer = std::get_if<WideInteger>(&number)) return *integer;
  return std::nullopt;
}

Complex complex_of(const PythonNumber& number) {
  return std::visit(Overloaded{[](Scalar::Huge huge) { return Complex(huge.nearest); },
                               [](Complex complex) { return complex; },
                               [](auto real) { return Complex(static_cast<double>(real)); }},
                    number);
}

bool is_whole(const PythonNumber& number) {
  return integer_of(number) || std::holds_alternative<Scalar::Huge>(number);
}

[[noreturn]] void refuse_operator(std::string_view symbol, std::string_view operands) {
  fail(ErrorKind::type, "the operator {} does not apply to {}", symbol, operands);
}

template <class T>
std::optional<T> field_operation(std::string_view symbol, T a, T b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") return std::pow(a, b);
  return std::nullopt;
}

double real_operation(std::string_view symbol, double a, double b) {
  if (const std::optional<double> result = field_operation(symbol, a, b)) return *result;
  if (symbol != "//" && symbol != "%") refuse_operator(symbol, "floats, or integers past 126 bits");
  double remainder = std::fmod(a, b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
  return symbol == "%" ? std::copysign(remainder, b) : std::round((a - remainder) / b);
}

/// For a result that is known to fit.
WideInteger integer_operation(std::string_view symbol, WideInteger a, WideInteger b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "**") {
    WideInteger power = 1;
    // Only 0, 1 and -1 have a large power that fits, and its parity decides.
    for (WideInteger k = std::min<WideInteger>(b, 128 + b % 2); k > 0; --k) power *= a;
    return power;
  }
  const WideInteger quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return symbol == "//" ? quotient : a - quotient * b;
}

std::optional<PythonNumber> bit_operation(std::string_view symbol, WideInteger a, WideInteger b) {
  if (symbol == "&") return a & b;
  if (symbol == "|") return a | b;
  if (symbol == "^") return a ^ b;
  if (symbol != "<<" && symbol != ">>") return std::nullopt;
  if (b < 0) fail(ErrorKind::value, "a shift count cannot be negative");
  if (symbol == ">>") return a >> static_cast<int>(std::min<WideInteger>(b, 127));
  if (a == 0) return a;
  return calculate("*", a, calculate("**", WideInteger{2}, b));
}

std::optional<PythonNumber> parse_integer(std::string_view digits, int base) {
  WideInteger exact = 0;
  long double nearest = 0;
  for (const char& c : digits) {
    int digit = 0;
    if (std::from_chars(&c, &c + 1, digit, base).ec != std::errc{}) return std::nullopt;
    nearest = nearest * base + digit;
    if (nearest < wide_limit) exact = exact * base + digit;
  }
  if (digits.empty()) return std::nullopt;
  if (nearest < wide_limit) return exact;
  return Scalar::Huge{static_cast<double>(nearest)};
}

std::optional<double> parse_real(std::string_view digits) {
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (end != digits.data() + digits.size() || error == std::errc::invalid_argument) return {};
  if (error != std::errc::result_out_of_range) return value;
  const bool is_tiny = digits.find("e-") != std::string_view::npos ||
                       (digits.find('e') == std::string_view::npos &&
                        digits.find_first_not_of('0') == digits.find('.'));
  return is_tiny ? 0 : std::numeric_limits<double>::infinity();
}

}  // namespace

std::optional<PythonNumber> parse_number(std::string_view spelling) {
  if (spelling.ends_with('_') || spelling.find("__") != std::string_view::npos) return {};
  std::string digits;
  for (const char c : spelling) {
    if (c != '_') digits += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  for (const auto& [prefix, base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (digits.starts_with(prefix)) return parse_integer(std::string_view(digits).substr(2), base);
  }
  if (digits.ends_with('j')) {
    digits.pop_back();
    const std::optional<double> imaginary = parse_real(digits);
    return imaginary ? std::optional<PythonNumber>(Complex(0, *imaginary)) : std::nullopt;
  }
  if (digits.find_first_of(".e") != std::string::npos) {
    const std::optional<double> real = parse_real(digits);
    return real ? std::optional<PythonNumber>(*real) : std::nullopt;
  }
  const bool looks_octal =
      digits.starts_with('0') && digits.find_first_not_of('0') != std::string::npos;
  return looks_octal ? std::nullopt : parse_integer(digits, 10);
}

PythonNumber from_scalar(const Scalar& scalar) {
  return std::visit(
      Overloaded{[](std::int64_t value) -> PythonNumber { return WideInteger{value}; },
                 [](std::uint64_t value) -> PythonNumber { return WideInteger{value}; },
                 [](Scalar::Complex z) -> PythonNumber { return Complex(z.real, z.imaginary); },
                 [](Scalar::Varying varying) { return from_scalar(pinned(varying)); },
                 [](auto value) -> PythonNumber { return value; }},
      scalar.value);
}

Scalar to_scalar(const PythonNumber& number) {
  const auto from_integer = [](WideInteger value) -> Scalar {
    if (value == static_cast<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    if (value == static_cast<std::uint64_t>(value)) return static_cast<std::uint64_t>(value);
    return Scalar::Huge{static_cast<double>(value)};
  };
  return std::visit(Overloaded{from_integer, [](auto value) { return Scalar(value); }}, number);
}

PythonNumber calculate(std::string_view symbol, const PythonNumber& a) {
  if (symbol == "~" && !is_whole(a)) refuse_operator(symbol, "floats");
  if (symbol == "~") return calculate("-", WideInteger{-1}, a);
  if (is_whole(a)) return calculate(symbol, WideInteger{0}, a);
  if (symbol == "+") return a;
  if (const auto* real = std::get_if<double>(&a)) return -*real;
  return -complex_of(a);
}

PythonNumber calculate(std::string_view symbol, const PythonNumber& a, const PythonNumber& b) {
  const Complex left = complex_of(a);
  const Complex right = complex_of(b);
  if (((symbol == "/" || symbol == "//" || symbol == "%") && right == 0.0) ||
      (symbol == "**" && left == 0.0 && right.real() < 0)) {
    fail(ErrorKind::value, "a number is divided by zero in {}", symbol);
  }
  if (std::holds_alternative<Complex>(a) || std::holds_alternative<Complex>(b)) {
    if (symbol == "==" || symbol == "!=") return (left == right) == (symbol == "==");
    if (const std::optional<Complex> result = field_operation(symbol, left, right)) return *result;
    refuse_operator(symbol, "complex numbers");
  }

  const std::optional<WideInteger> i = integer_of(a);
  const std::optional<WideInteger> j = integer_of(b);
  if (const auto holds =
          i && j ? compare(symbol, *i, *j) : compare(symbol, left.real(), right.real())) {
    return *holds;
  }
  if (const auto bits = i && j ? bit_operation(symbol, *i, *j) : std::nullopt) {
    const bool stays_bool = a.index() == 0 && b.index() == 0 && symbol.size() == 1;
    return stays_bool ? PythonNumber(complex_of(*bits) != 0.0) : *bits;
  }

  const double estimate = real_operation(symbol, left.real(), right.real());
  if (!is_whole(a) || !is_whole(b) || symbol == "/" || (symbol == "**" && right.real() < 0)) {
    return estimate;
  }
  if (std::fabs(estimate) >= wide_limit) return Scalar::Huge{estimate};
  if (!i || !j) fail(ErrorKind::value, "{} cannot be exact on an integer past 126 bits", symbol);
  return integer_operation(symbol, *i, *j);
}

}  // namespace ixjit::text
