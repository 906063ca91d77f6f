#pragma once

// Python's numbers, for the arithmetic that the text form does before any tensor is involved.

#include <complex>
#include <ixjit/scalar.hpp>
#include <optional>
#include <string_view>
#include <variant>

namespace ixjit::text {

__extension__ using WideInteger = __int128;

/// Integers are exact to 126 bits, so that `2**64 - 1` is what it says. Larger ones are Huge.
using PythonNumber = std::variant<bool, WideInteger, Scalar::Huge, double, std::complex<double>>;

/// Reads a literal such as `0x1f`, `1_000`, `1e9` or `2j`.
std::optional<PythonNumber> parse_number(std::string_view spelling);

/// It pins a number that varies.
PythonNumber from_scalar(const Scalar& scalar);
Scalar to_scalar(const PythonNumber& number);

/// None unless `symbol` is a comparison.
template <class T>
std::optional<bool> compare(std::string_view symbol, T a, T b) {
  if (symbol == "==") return a == b;
  if (symbol == "!=") return a != b;
  if (symbol == "<") return a < b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">") return a > b;
  if (symbol == ">=") return a >= b;
  return std::nullopt;
}

/// Applies an operator by its spelling.
PythonNumber calculate(std::string_view symbol, const PythonNumber& a);
PythonNumber calculate(std::string_view symbol, const PythonNumber& a, const PythonNumber& b);

}  // namespace ixjit::text
