// Coordinates but for divisions. Sums are kept flat and sorted, and ranges decide the rest.

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {
namespace {

void add_multiple(Linear& total, Size factor, const Linear& part) {
  total.constant += factor * part.constant;
  for (const Addend& addend : part.addends) {
    total.addends.push_back({factor * addend.factor, addend.term});
  }
}

void collect_like_terms(std::vector<Addend>& addends) {
  std::sort(addends.begin(), addends.end(),
            [](const Addend& a, const Addend& b) { return a.term.id < b.term.id; });
  for (std::size_t k = 1; k < addends.size(); ++k) {
    if (addends[k].term != addends[k - 1].term) continue;
    addends[k].factor += std::exchange(addends[k - 1], {}).factor;
  }
  std::erase_if(addends, [](const Addend& addend) {
    const auto& [factor, term] = addend;
    return !term || (factor.is(0) && !(*term.graph)[term].may_be_void);
  });
}

}  // namespace

Term operator+(Term a, Term b) { return a.graph->sum(0, std::array<Addend, 2>{{{1, a}, {1, b}}}); }
Term operator-(Term a, Term b) { return a.graph->sum(0, std::array<Addend, 2>{{{1, a}, {-1, b}}}); }
Term operator+(Term a, Size b) { return a.graph->sum(b, std::array{Addend{1, a}}); }
Term operator-(Term a, Size b) { return a + -b; }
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
    total = total.plus(factor, (*this)[term].range);
    if (!total.is_bounded()) return {};
  }
  return total;
}

Term Graph::loop(Size extent) {
  ensure(extent.varies() || extent > 0, "an empty loop");
  if (extent.is(1)) return literal(0);
  return intern({.op = Op::loop,
                 .bound = extent,
                 .number = size(),
                 .range = {0, surely_at_most(extent, 1) ? Size(0) : extent - 1}});
}

Term Graph::literal(Size value) {
  return intern({.op = Op::sum, .number = value, .range = {value, value}});
}

Term Graph::sum(Size constant, std::span<const Addend> addends) {
  Linear total{constant};
  for (const Addend& addend : addends) add_multiple(total, addend.factor, linear(addend.term));
  collect_like_terms(total.addends);
  while (recombine(total)) collect_like_terms(total.addends);

  if (total.constant.is(0) && total.addends.size() == 1 && total.addends[0].factor.is(1)) {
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
    const Linear high = linear(quotient(data.operands[0], data.bound));
    if (high.addends.size() != 1 || !high.addends[0].factor.is(1)) continue;
    const Size high_factor = low.factor * data.bound;
    if (std::erase(total.addends, Addend{high_factor, high.addends[0].term}) == 0) continue;

    std::erase(total.addends, low);
    total.constant -= high_factor * high.constant;
    add_multiple(total, low.factor, linear(data.operands[0]));
    return true;
  }
  return false;
}

Term Graph::clamp(Term a, Size extent) {
  const Range range = (*this)[a].range;
  if (range.inside(extent)) return cast(a, DType::i64);
  const Range clamped = range.clamped(extent);
  const bool may_be_void = !surely_less(0, extent);
  if (!may_be_void && surely_at_most(clamped.high, clamped.low)) return literal(clamped.low);
  return intern({.op = Op::clamp,
                 .operands = {a},
                 .bound = extent,
                 .range = clamped,
                 .may_be_void = may_be_void});
}

Term Graph::wrap(Term a, Size extent) {
  ensure(extent > 0, "a wrap around an empty axis");
  if ((*this)[a].dtype != DType::u64) return remainder(cast(a, DType::i64), extent);
  return intern({.op = Op::wrap, .operands = {a}, .bound = extent, .range = {0, extent - 1}});
}

Term Graph::check(Term a, Size extent, Term position) {
  if ((*this)[a].range.inside(extent)) return cast(a, DType::i64);
  return intern({.op = Op::check,
                 .operands = {a, position},
                 .bound = extent,
                 .range = {0, extent > 0 ? extent - 1 : Size(0)}});
}

Term Graph::within(Term a, Size extent) {
  const Range range = (*this)[a].range;
  if (range.inside(extent)) return truth(true);
  if (surely_at_most(extent, 0) || surely_less(range.high, 0) ||
      surely_at_most(extent, range.low)) {
    return truth(false);
  }
  return intern({.op = Op::within, .dtype = DType::boolean, .operands = {a}, .bound = extent});
}

Term Graph::below(Term a, Size bound) {
  const Range range = (*this)[a].range;
  if (surely_less(range.high, bound)) return truth(true);
  if (surely_at_most(bound, range.low)) return truth(false);
  return intern({.op = Op::less, .dtype = DType::boolean, .operands = {a, literal(bound)}});
}

}  // namespace ixjit
