#include "codegen/cpu/emit/amount.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "sizes/tape.hpp"

namespace ixjit::cpu {
namespace {

/// Longer than any row, and wider than any stride, that gets code of its own for being short.
constexpr double typical_number = 4096;

/// Leaves room for the products that choosers make of a typical value.
constexpr double largest_typical = 0x1p40;

std::int64_t saturated(Interval::Wide value) {
  constexpr Interval::Wide limit = Interval::Wide{1} << 62;
  return static_cast<std::int64_t>(std::clamp(value, -limit, limit));
}

std::int64_t sum(std::int64_t a, std::int64_t b) { return saturated(Interval::Wide{a} + b); }
std::int64_t difference(std::int64_t a, std::int64_t b) { return saturated(Interval::Wide{a} - b); }
std::int64_t product(std::int64_t a, std::int64_t b) { return saturated(Interval::Wide{a} * b); }
std::int64_t quotient(std::int64_t a, std::int64_t b) { return b > 1 ? a / b : a; }
std::int64_t upper_quotient(std::int64_t a, std::int64_t b) {
  return b > 1 ? ixjit::ceil_div(a, b) : a;
}
std::int64_t is_less(std::int64_t a, std::int64_t b) { return a < b ? 1 : 0; }
std::int64_t minimum(std::int64_t a, std::int64_t b) { return std::min(a, b); }
std::int64_t maximum(std::int64_t a, std::int64_t b) { return std::max(a, b); }

}  // namespace

std::int64_t typical(Size size) {
  if (!size.varies()) return size.hint();
  const Polynomial formula = Tape::current().formula_of(size);
  auto total = static_cast<double>(formula.constant());
  for (const auto& [atoms, factor] : formula.monomials()) {
    total += std::abs(static_cast<double>(factor)) * std::pow(typical_number, atoms.size());
  }
  return static_cast<std::int64_t>(std::clamp(total, typical_number / 2, largest_typical));
}

Amount operator+(Amount a, Amount b) {
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  return applied(sum, a.size_, b.size_);
}

Amount operator-(Amount a, Amount b) { return b.is(0) ? a : applied(difference, a.size_, b.size_); }

Amount operator*(Amount a, Amount b) {
  if (a.is(0) || b.is(1)) return a;
  if (b.is(0) || a.is(1)) return b;
  return applied(product, a.size_, b.size_);
}

Amount operator/(Amount a, Amount b) { return b.is(1) ? a : applied(quotient, a.size_, b.size_); }
Amount operator<(Amount a, Amount b) { return applied(is_less, a.size_, b.size_); }
Amount least(Amount a, Amount b) { return applied(minimum, a.size_, b.size_); }
Amount greatest(Amount a, Amount b) { return applied(maximum, a.size_, b.size_); }

Amount ceil_div(Amount a, Amount b) {
  return b.is(1) ? a : applied(upper_quotient, a.size_, b.size_);
}

Amount select(Amount flag, Amount if_set, Amount otherwise) {
  if (flag.is(1) || if_set.size_.identity() == otherwise.size_.identity()) return if_set;
  return flag.is(0) ? otherwise : flag * if_set + (1 - flag) * otherwise;
}

}  // namespace ixjit::cpu
