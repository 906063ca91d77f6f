#include "sizes/floats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <functional>

namespace ixjit {
namespace {

template <auto Function>
std::int64_t on_bits(std::int64_t a, std::int64_t b) {
  const auto result = Function(std::bit_cast<double>(a), std::bit_cast<double>(b));
  if constexpr (std::same_as<decltype(result), const bool>) {
    return result ? 1 : 0;
  } else {
    return std::bit_cast<std::int64_t>(result);
  }
}

double power_of(double a, double b) { return std::pow(a, b); }

constexpr std::array<FloatOperator, 11> float_operators{
    {{"+", on_bits<std::plus<double>{}>},
     {"-", on_bits<std::minus<double>{}>},
     {"*", on_bits<std::multiplies<double>{}>},
     {"/", on_bits<std::divides<double>{}>},
     {"**", on_bits<power_of>},
     {"==", on_bits<std::equal_to<double>{}>, true},
     {"!=", on_bits<std::not_equal_to<double>{}>, true},
     {"<", on_bits<std::less<double>{}>, true},
     {"<=", on_bits<std::less_equal<double>{}>, true},
     {">", on_bits<std::greater<double>{}>, true},
     {">=", on_bits<std::greater_equal<double>{}>, true}}};

}  // namespace

const FloatOperator* float_operator_of(Size::Pure function) {
  const auto* found = std::ranges::find(float_operators, function, &FloatOperator::function);
  return found == float_operators.end() ? nullptr : found;
}

std::int64_t bits_of_nearest_float(std::int64_t integer, std::int64_t /*unused*/) {
  return std::bit_cast<std::int64_t>(static_cast<double>(integer));
}

std::optional<Size> internal::float_operation(std::string_view symbol, Size a, Size b) {
  const auto* found = std::ranges::find(float_operators, symbol, &FloatOperator::symbol);
  if (found == float_operators.end()) return std::nullopt;
  return applied(found->function, a, b);
}

Size internal::float_of_integer(Size integer) { return applied(bits_of_nearest_float, integer); }

}  // namespace ixjit
