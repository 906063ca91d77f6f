// Coordinate arithmetic. Sums are kept flat and sorted, and a division keeps only the part of its
// operand that it cannot take apart.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {
namespace {

bool is_bounded(Range range) { return range.low != Range{}.low && range.high != Range{}.high; }

void add_multiple(Linear& total, std::int64_t factor, const Linear& part) {
  total.constant = wrapping_add(total.constant, wrapping_multiply(factor, part.constant));
  for (const Addend& addend : part.addends) {
    total.addends.push_back({wrapping_multiply(factor, addend.factor), addend.term});
  }
}

void collect_like_terms(std::vector<Addend>& addends) {
  std::sort(addends.begin(), addends.end(),
            [](const Addend& a, const Addend& b) { return a.term.id < b.term.id; });
  for (std::size_t k = 1; k < addends.size(); ++k) {
    if (addends[k].term != addends[k - 1].term) continue;
    addends[k].factor = wrapping_add(addends[k].factor, std::exchange(addends[k - 1].factor, 0));
  }
  std::erase_if(addends, [](const Addend& addend) { return addend.factor == 0; });
}

/// `unit * whole + rest`. The least value of `rest` is in 0..unit-1, if its greatest then fits.
struct Division {
  Term whole;
  Term rest;
};

Division divide(Graph& graph, Term a, std::int64_t unit) {
  Linear rest = graph.linear(a);
  Linear whole;
  std::erase_if(rest.addends, [&](const Addend& addend) {
    if (addend.factor % unit != 0) return false;
    whole.addends.push_back({addend.factor / unit, addend.term});
    return true;
  });
  if (const Range range = graph.range_of(rest); is_bounded(range)) {
    const std::int64_t units = floor_div(range.low, unit);
    const std::optional<std::int64_t> shift = checked_multiply(units, -unit);
    if (shift && checked_add(range.high, *shift)) {
      whole.constant = units;
      rest.constant = wrapping_add(rest.constant, *shift);
    }
  }
  return {graph.sum(whole.constant, whole.addends), graph.sum(rest.constant, rest.addends)};
}

/// A factor of `divisor` under which the small addends of `a` never carry into the large ones,
/// or 1. With `j` below 4, `(4 * i + j) / 12` is `i / 3`.
std::int64_t carry_free_factor(Graph& graph, Term a, std::int64_t divisor) {
  for (const Addend& addend : graph.linear(a).addends) {
    const std::int64_t unit = std::gcd<std::int64_t, std::int64_t>(addend.factor % divisor, divisor);
    if (unit > 1 && graph[divide(graph, a, unit).rest].range.inside(unit)) return unit;
  }
  return 1;
}

}  // namespace

Term operator+(Term a, Term b) { return a.graph->sum(0, std::array<Addend, 2>{{{1, a}, {1, b}}}); }
Term operator-(Term a, Term b) { return a.graph->sum(0, std::array<Addend, 2>{{{1, a}, {-1, b}}}); }
Term operator+(Term a, Size b) { return a.graph->sum(b, std::array{Addend{1, a}}); }
Term operator-(Term a, Size b) { return a + wrapping_multiply(b, -1); }
Term operator-(Size a, Term b) { return b.graph->sum(a, std::array{Addend{-1, b}}); }
Term operator*(Term a, Size b) { return a.graph->sum(0, std::array{Addend{b, a}}); }
Term operator/(Term a, Size divisor) { return a.graph->quotient(a, divisor); }
Term operator%(Term a, Size divisor) { return a.graph->remainder(a, divisor); }

std::optional<Size> Graph::known(Term term) const {
  const TermData& data = (*this)[term];
  return data.op == Op::sum && data.addends.empty() ? std::optional(data.number) : std::nullopt;
}

Linear Graph::linear(Term term) const {
  const TermData& data = (*this)[term];
  ensure(data.dtype == DType::i64, "a coordinate that is not an i64");
  return data.op == Op::sum ? Linear{data.number, data.addends} : Linear{0, {{1, term}}};
}

Range Graph::range_of(const Linear& linear) const {
  Range total{linear.constant, linear.constant};
  for (const auto& [factor, term] : linear.addends) {
    const Range range = (*this)[term].range;
    const auto least = checked_multiply(factor, factor > 0 ? range.low : range.high);
    const auto most = checked_multiply(factor, factor > 0 ? range.high : range.low);
    const auto low = least ? checked_add(total.low, *least) : least;
    const auto high = most ? checked_add(total.high, *most) : most;
    if (!low || !high) return {};
    total = {*low, *high};
  }
  return total;
}

Term Graph::loop(Size extent) {
  ensure(extent > 0, "an empty loop");
  if (extent == 1) return literal(0);
  return intern({.op = Op::loop,
                 .bound = extent,
                 .number = static_cast<std::int64_t>(size()),
                 .range = {0, extent - 1}});
}

Term Graph::literal(Size value) {
  return intern({.op = Op::sum, .number = value, .range = {value, value}});
}

Term Graph::sum(Size constant, std::span<const Addend> addends) {
  Linear total{constant};
  for (const Addend& addend : addends) add_multiple(total, addend.factor, linear(addend.term));
  collect_like_terms(total.addends);
  while (recombine(total)) collect_like_terms(total.addends);

  if (total.constant == 0 && total.addends.size() == 1 && total.addends[0].factor == 1) {
    return total.addends[0].term;
  }
  const Range range = range_of(total);
  return intern({.op = Op::sum,
                 .number = total.constant,
                 .addends = std::move(total.addends),
                 .range = range});
}

/// Turns one `n * (x / n) + x % n` back into `x`, which is how a reshape of dense data vanishes.
bool Graph::recombine(Linear& total) {
  if (total.addends.size() < 2) return false;
  for (const Addend low : total.addends) {
    const TermData& data = (*this)[low.term];
    if (data.op != Op::remainder) continue;
    const std::int64_t high_factor = wrapping_multiply(low.factor, data.bound);
    const Linear high = linear(quotient(data.operands[0], data.bound));
    if (high.addends.size() != 1 || high.addends[0].factor != 1) continue;
    if (std::ranges::count(total.addends, Addend{high_factor, high.addends[0].term}) == 0) continue;

    std::erase(total.addends, low);
    add_multiple(total, wrapping_multiply(high_factor, -1), high);
    add_multiple(total, low.factor, linear(data.operands[0]));
    return true;
  }
  return false;
}

Term Graph::quotient(Term a, Size divisor) {
  ensure(divisor > 0, "a divisor that is not positive");
  // Every sum over a remainder asks for its quotient, so a chain of them would be exponential.
  Term& remembered = remembered_quotient(a, divisor);
  if (!remembered) remembered = fresh_quotient(a, divisor);
  return remembered;
}

Term Graph::fresh_quotient(Term a, Size divisor) {
  const auto [whole, rest] = divide(*this, a, divisor);
  const Range range = (*this)[rest].range;
  if (range.inside(divisor)) return whole;

  if (const std::int64_t unit = carry_free_factor(*this, rest, divisor); unit > 1) {
    return whole + quotient(divide(*this, rest, unit).whole, divisor / unit);
  }
  // `(b + y / m) / n` is `(b * m + y) / (m * n)`: one spelling, so that sums can recombine.
  for (const auto& [factor, term] : linear(rest).addends) {
    const TermData& inner = (*this)[term];
    if (inner.op != Op::quotient || factor != 1) continue;
    const Term others = rest - term;
    const std::optional<std::int64_t> both = checked_multiply(inner.bound, divisor);
    if (both && is_bounded(range_of({0, {{inner.bound, others}, {1, inner.operands[0]}}}))) {
      return whole + quotient(others * inner.bound + inner.operands[0], *both);
    }
  }
  return whole + intern({.op = Op::quotient,
                         .operands = {rest},
                         .bound = divisor,
                         .range = {floor_div(range.low, divisor), floor_div(range.high, divisor)}});
}

Term Graph::remainder(Term a, Size divisor) {
  ensure(divisor > 0, "a divisor that is not positive");
  const Term rest = divide(*this, a, divisor).rest;
  if ((*this)[rest].range.inside(divisor)) return rest;

  if (const std::int64_t unit = carry_free_factor(*this, rest, divisor); unit > 1) {
    const Division parts = divide(*this, rest, unit);
    return remainder(parts.whole, divisor / unit) * unit + parts.rest;
  }
  // A roll of a roll is one roll.
  if (const Linear outer = linear(rest); outer.addends.size() == 1) {
    const auto [factor, term] = outer.addends[0];
    const TermData& inner = (*this)[term];
    if (inner.op == Op::remainder && inner.bound % divisor == 0) {
      const Term unwrapped = inner.operands[0] * factor + outer.constant;
      if (is_bounded((*this)[inner.operands[0]].range) && is_bounded((*this)[unwrapped].range) &&
          (factor == 1 || factor == -1)) {
        return remainder(unwrapped, divisor);
      }
    }
  }
  return intern(
      {.op = Op::remainder, .operands = {rest}, .bound = divisor, .range = {0, divisor - 1}});
}

Term Graph::clamp(Term a, Size extent) {
  ensure(extent > 0, "a clamp to an empty axis");
  const Range range = (*this)[a].range;
  if (range.inside(extent)) return cast(a, DType::i64);
  const Range clamped{std::clamp<std::int64_t>(range.low, 0, extent - 1),
                      std::clamp<std::int64_t>(range.high, 0, extent - 1)};
  if (clamped.low == clamped.high) return literal(clamped.low);
  return intern({.op = Op::clamp, .operands = {a}, .bound = extent, .range = clamped});
}

Term Graph::wrap(Term a, Size extent) {
  if ((*this)[a].dtype != DType::u64) return remainder(cast(a, DType::i64), extent);
  return intern({.op = Op::wrap, .operands = {a}, .bound = extent, .range = {0, extent - 1}});
}

Term Graph::check(Term a, Size extent, Term position) {
  if ((*this)[a].range.inside(extent)) return cast(a, DType::i64);
  return intern({.op = Op::check,
                 .operands = {a, position},
                 .bound = extent,
                 .range = {0, std::max<std::int64_t>(extent - 1, 0)}});
}

Term Graph::within(Term a, Size extent) {
  const Range range = (*this)[a].range;
  if (range.inside(extent)) return truth(true);
  if (extent == 0 || range.high < 0 || range.low >= extent) return truth(false);
  return intern({.op = Op::within, .dtype = DType::boolean, .operands = {a}, .bound = extent});
}

Term Graph::below(Term a, Size bound) {
  const Range range = (*this)[a].range;
  if (range.high < bound || range.low >= bound) return truth(range.high < bound);
  return intern({.op = Op::less, .dtype = DType::boolean, .operands = {a, literal(bound)}});
}

}  // namespace ixjit
