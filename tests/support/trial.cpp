#include "tests/support/trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fmt/core.h>

namespace support {
namespace {

using reference::Kind;
using reference::kind_of;

long double tolerance_for(const Array& expected) {
  long double largest = 1;
  for (Int k = 0; k < expected.size(); ++k) {
    const long double magnitude = std::hypot(expected.at(k).real, expected.at(k).imaginary);
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  if (reference::is_half(expected.dtype)) return largest / 64;
  const bool single = expected.dtype == DType::f32 || expected.dtype == DType::c64;
  return largest * (single ? 1e-4L : 1e-11L);
}

bool parts_match(long double a, long double b, Match match, long double tolerance) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (a == b) return match >= Match::any_zero || std::signbit(a) == std::signbit(b);
  return std::fabs(a - b) <= tolerance;
}

std::string spell_real(long double number) {
  if (std::isnan(number)) return "nan";
  const std::string digits = fmt::format("{}", double(number));
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string spell_bits(const Array& array, Int position) {
  std::string digits = "0x";
  for (Int byte = reference::bytes_of(array.dtype) - 1; byte >= 0; --byte) {
    digits += fmt::format("{:02x}", array.element(position)[byte]);
  }
  return digits;
}

}  // namespace

std::string Trial::text() const {
  std::string names;
  for (const Operand& operand : operands) names += (names.empty() ? " " : ", ") + operand.name;
  return fmt::format("lambda{}: {}", names, expression);
}

std::optional<std::string> difference(const Array& actual, const Array& expected, Match match) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return fmt::format("it is {}{}, not {}{}", name_of(actual.dtype), spell(actual.shape),
                       name_of(expected.dtype), spell(expected.shape));
  }
  if (actual.bytes == expected.bytes) return {};
  const bool rounded = match == Match::close && reference::is_inexact(expected.dtype);
  const long double tolerance = rounded ? tolerance_for(expected) : 0;
  const auto matches = [&](Int k) {
    if (std::memcmp(actual.element(k), expected.element(k), reference::bytes_of(actual.dtype)) ==
        0) {
      return true;
    }
    return match != Match::bits &&
           parts_match(actual.at(k).real, expected.at(k).real, match, tolerance) &&
           parts_match(actual.at(k).imaginary, expected.at(k).imaginary, match, tolerance);
  };
  std::vector<Int> wrong;
  for (Int k = 0; k < expected.size(); ++k) {
    if (!matches(k)) wrong.push_back(k);
  }
  if (wrong.empty()) return {};
  const Int first = wrong[0];
  return fmt::format("{} of {} elements are wrong; {} is {} ({}), not {} ({})", wrong.size(),
                     expected.size(), spell(reference::coordinates_of(expected.shape, first)),
                     spell(actual, first), spell_bits(actual, first), spell(expected, first),
                     spell_bits(expected, first));
}

std::string spell(const Array& array, Int position) {
  const Kind kind = kind_of(array.dtype);
  if (reference::is_inexact(array.dtype)) {
    const auto [real, imaginary] = array.at(position);
    if (imaginary == 0) return spell_real(real);
    return fmt::format("({} + {}j)", spell_real(real), spell_real(imaginary));
  }
  const reference::Wide integer = array.integer_at(position);
  if (kind == Kind::boolean) return integer != 0 ? "True" : "False";
  return integer < 0 ? std::to_string(Int(integer)) : std::to_string(std::uint64_t(integer));
}

std::string spell(const Shape& integers) {
  std::string items;
  for (const Int integer : integers) items += (items.empty() ? "" : ", ") + std::to_string(integer);
  return "[" + items + "]";
}

}  // namespace support
