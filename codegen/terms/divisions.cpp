// Quotients and remainders. Each keeps only the part of its operand that it cannot take apart.

#include <optional>

#include "base/fail.hpp"
#include "codegen/terms/graph.hpp"
#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// `unit * whole + rest`. The least value of `rest` is in 0..unit-1, if its greatest then fits.
struct Division {
  Term whole;
  Term rest;
};

Division divide(Graph& graph, Term a, Size unit) {
  Linear rest = graph.linear(a);
  Linear whole;
  std::erase_if(rest.addends, [&](const Addend& addend) {
    const std::optional<Size> factor = exact_quotient(addend.factor, unit);
    if (factor) whole.addends.push_back({*factor, addend.term});
    return factor.has_value();
  });
  if (const Range range = graph.range_of(rest); range.is_bounded()) {
    const Size units = range.units_under(unit);
    const std::optional<Size> shift = multiply_add(0, units, -unit);
    if (shift && multiply_add(range.high, *shift, 1)) {
      whole.constant = units;
      rest.constant += *shift;
    }
  }
  return {graph.sum(whole.constant, whole.addends), graph.sum(rest.constant, rest.addends)};
}

bool is_under(Term a, Size divisor) {
  const Supposition positive(divisor);
  return (*a.graph)[a].range.inside(divisor);
}

/// A factor of `divisor` under which the small addends of `a` never carry into the large ones.
/// With `j` below 4, `(4 * i + j) / 12` is `i / 3`.
std::optional<Size> carry_free_factor(Graph& graph, Term a, Size divisor) {
  for (const Addend& addend : graph.linear(a).addends) {
    const Size unit = common_factor(addend.factor, divisor);
    if (unit.is(1) || !surely_at_most(0, unit) || !exact_quotient(divisor, unit)) continue;
    if (is_under(divide(graph, a, unit).rest, unit)) return unit;
  }
  return std::nullopt;
}

/// `result`, which is void where `a` is, though it may not depend on it.
Term void_like(Term a, Term result) {
  const Graph& graph = *a.graph;
  return graph[a].may_be_void && !graph[result].may_be_void ? result + a * 0 : result;
}

}  // namespace

Term Graph::quotient(Term a, Size divisor) {
  ensure(divisor.varies() || divisor > 0, "a divisor that is not positive");
  // Every sum over a remainder asks for its quotient, so a chain of them would be exponential.
  Term& remembered = remembered_quotient(a, divisor);
  if (!remembered) remembered = void_like(a, fresh_quotient(a, divisor));
  return remembered;
}

Term Graph::fresh_quotient(Term a, Size divisor) {
  const auto [whole, rest] = divide(*this, a, divisor);
  if (is_under(rest, divisor)) return whole;

  if (const std::optional<Size> unit = carry_free_factor(*this, rest, divisor)) {
    return whole + quotient(divide(*this, rest, *unit).whole, *exact_quotient(divisor, *unit));
  }
  // `(b + y / m) / n` is `(b * m + y) / (m * n)`: one spelling, so that sums can recombine.
  for (const auto& [factor, term] : linear(rest).addends) {
    const TermData& inner = (*this)[term];
    if (inner.op != Op::quotient || !factor.is(1)) continue;
    Linear others = linear(rest);
    std::erase(others.addends, Addend{1, term});
    const Term outer = sum(others.constant, others.addends);
    const std::optional<Size> both = multiply_add(0, inner.bound, divisor);
    if (both && surely_at_most(0, inner.bound) &&
        range_of({0, {{inner.bound, outer}, {1, inner.operands[0]}}}).is_bounded()) {
      return whole + quotient(outer * inner.bound + inner.operands[0], *both);
    }
  }
  return whole + intern({.op = Op::quotient,
                         .operands = {rest},
                         .bound = divisor,
                         .range = (*this)[rest].range.over(divisor)});
}

Term Graph::remainder(Term a, Size divisor) {
  ensure(divisor.varies() || divisor > 0, "a divisor that is not positive");
  return void_like(a, fresh_remainder(a, divisor));
}

Term Graph::fresh_remainder(Term a, Size divisor) {
  const Term rest = divide(*this, a, divisor).rest;
  if (is_under(rest, divisor)) return rest;

  if (const std::optional<Size> unit = carry_free_factor(*this, rest, divisor)) {
    const Division parts = divide(*this, rest, *unit);
    return remainder(parts.whole, *exact_quotient(divisor, *unit)) * *unit + parts.rest;
  }
  // A roll of a roll is one roll.
  if (const Linear outer = linear(rest); outer.addends.size() == 1) {
    const auto [factor, term] = outer.addends[0];
    const TermData& inner = (*this)[term];
    if (inner.op == Op::remainder && (factor.is(1) || factor.is(-1)) &&
        exact_quotient(inner.bound, divisor)) {
      const Term unwrapped = inner.operands[0] * factor + outer.constant;
      if ((*this)[inner.operands[0]].range.is_bounded() && (*this)[unwrapped].range.is_bounded()) {
        return remainder(unwrapped, divisor);
      }
    }
  }
  return intern(
      {.op = Op::remainder, .operands = {rest}, .bound = divisor, .range = {0, divisor - 1}});
}

}  // namespace ixjit
