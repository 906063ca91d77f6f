#include "codegen/terms/cuts.hpp"

#include <algorithm>
#include <utility>

#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// Coordinates of real tensors are far below this, and what is below it cannot overflow here.
constexpr std::int64_t largest_coordinate = std::int64_t{1} << 60;

bool is_moderate(Size value) {
  return value.varies() || (value > -largest_coordinate && value < largest_coordinate);
}

/// `pace * loop + rest`, or `rest - pace * loop`.
struct Slope {
  Size pace;  ///< positive
  bool rises = true;
  Range rest;
  bool only_loops = true;  ///< `rest` is affine in other loops

  /// The first step that is on the other side of `threshold`, with that value of the rest.
  Size crossing(Size threshold, Size start) const {
    return rises ? ceil_div(threshold - start, pace) : floor_div(start - threshold, pace) + 1;
  }
};

std::optional<Slope> slope_of(Term term, Term loop) {
  const Graph& graph = *term.graph;
  if (graph[term].dtype != DType::i64) return std::nullopt;
  Linear rest = graph.linear(term);
  const auto own = std::ranges::find(rest.addends, loop, &Addend::term);
  if (own == rest.addends.end()) return std::nullopt;
  const Size factor = std::exchange(own->factor, 0);
  const bool rises = surely_less(0, factor);
  if (!is_moderate(factor) || (!rises && !surely_less(factor, 0))) return std::nullopt;

  const Range range = graph.range_of(rest);
  if (!is_moderate(range.low) || !is_moderate(range.high)) return std::nullopt;
  const auto is_loop = [&](const Addend& addend) { return graph[addend.term].op == Op::loop; };
  return Slope{rises ? factor : -factor, rises, range, std::ranges::all_of(rest.addends, is_loop)};
}

std::optional<Slope> slope_of_dividend(const TermData& data, Term loop) {
  if (data.op != Op::quotient && data.op != Op::remainder) return std::nullopt;
  const std::optional<Slope> slope = slope_of(data.operands[0], loop);
  if (!slope || slope->only_loops) return slope;
  // A look-up that shifts the loop only a little, as a random crop does, leaves a long interior.
  const Size blur = floor_div(slope->rest.high - slope->rest.low, slope->pace);
  const Size half = floor_div((*loop.graph)[loop].bound, 2);
  return (blur.varies() ? surely_less(blur, half) : !surely_at_most(half, blur)) ? slope
                                                                                 : std::nullopt;
}

class CutList {
 public:
  explicit CutList(Term loop) : extent_((*loop.graph)[loop].bound) {}

  /// Adds where `slope < threshold` changes, for the least rest and for the greatest.
  void add(const Slope& slope, Size threshold) {
    if (!is_moderate(threshold)) return;
    add(slope.crossing(threshold, slope.rest.low));
    if (slope.rest.low.identity() == slope.rest.high.identity()) return;
    add(slope.crossing(threshold, slope.rest.high));
  }

  std::vector<Size> sorted() && {
    if (std::ranges::none_of(steps_, &Size::varies)) std::ranges::sort(steps_, {}, &Size::hint);
    std::vector<Size> chain;
    for (const Size step : steps_) insert(chain, step);
    return chain;
  }

 private:
  void add(Size step) {
    if (!surely_at_most(step, 0) && !surely_at_most(extent_, step)) steps_.push_back(step);
  }

  /// By a binary search, which ends having compared it with both its neighbours.
  static void insert(std::vector<Size>& chain, Size step) {
    auto first = chain.begin();
    for (auto last = chain.end(); first != last;) {
      const auto middle = first + (last - first) / 2;
      const bool is_after = surely_at_most(*middle, step);
      if (is_after == surely_at_most(step, *middle)) return;  // the same, or in no known order
      is_after ? first = middle + 1 : last = middle;
    }
    chain.insert(first, step);
  }

  Size extent_;
  std::vector<Size> steps_;
};

/// The steps before the quotient first changes, or 0 if it has just done so.
Size lead_of(const Slope& slope, Size period) {
  const Size start = slope.rest.low;
  if ((!start.varies() && !period.varies()) || !surely_equal(start, slope.rest.high)) return 0;
  const Size phase = floor_mod(floor_div(start, slope.pace), period);
  const Size lead = slope.rises ? period - phase : phase + 1;
  return surely_equal(lead, period) ? Size(0) : lead;
}

}  // namespace

std::vector<Size> comparison_cuts(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  const auto cuts_of = [&](bool wants_clamps) {
    CutList cuts(loop);
    for (const Term term : terms) {
      const TermData& data = graph[term];
      if (wants_clamps ? data.op != Op::clamp : data.op != Op::less && data.op != Op::within) {
        continue;
      }
      const std::optional<Slope> slope = slope_of(data.operands[0], loop);
      if (!slope) continue;
      if (data.op != Op::less) {
        cuts.add(*slope, 0);
        cuts.add(*slope, data.bound);
      } else if (const std::optional<Size> bound = graph.known(data.operands[1])) {
        cuts.add(*slope, *bound);
      }
    }
    return std::move(cuts).sorted();
  };
  // Most clamps guard the side of a select that is not chosen, and go when it does.
  std::vector<Size> cuts = cuts_of(false);
  return cuts.empty() ? cuts_of(true) : cuts;
}

std::vector<Size> division_cuts(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  CutList cuts(loop);
  for (const Term term : terms) {
    const TermData& data = graph[term];
    const std::optional<Slope> slope = slope_of_dividend(data, loop);
    if (!slope) continue;
    // A dividend starts below its divisor.
    const Size high = graph[data.operands[0]].range.high;
    if (!is_moderate(high)) continue;
    std::int64_t crossings = 0;
    for (const Supposition positive(data.bound);
         crossings <= most_crossings && !surely_less(high, (crossings + 1) * data.bound);) {
      ++crossings;
    }
    if (crossings > most_crossings) continue;
    for (std::int64_t multiple = 1; multiple <= crossings; ++multiple) {
      cuts.add(*slope, multiple * data.bound);
    }
  }
  return std::move(cuts).sorted();
}

std::vector<Stretch> stretches_between(std::span<const Size> cuts, Size extent) {
  std::vector<Stretch> stretches;
  Size begin = 0;
  for (const Size cut : cuts) {
    stretches.push_back({begin, least(cut, extent) - begin});
    begin = greatest(cut, 0);
  }
  stretches.push_back({begin, extent - begin});
  return stretches;
}

std::optional<Period> division_period(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  std::optional<Period> shortest;
  for (const Term term : terms) {
    const std::optional<Slope> slope = slope_of_dividend(graph[term], loop);
    if (!slope || !slope->only_loops) continue;
    const Size divisor = graph[term].bound;
    const bool varies = divisor.varies() || slope->pace.varies();
    const std::optional<Size> length =
        exact_quotient(divisor, varies ? slope->pace : common_factor(slope->pace, divisor));
    if (!length || !is_moderate(*length) || !surely_less(0, *length) ||
        surely_at_most(*length, 1) || surely_less(graph[loop].bound, 2 * *length)) {
      continue;
    }
    if (shortest && !surely_at_most(*length, shortest->length)) continue;
    const bool divides = surely_equal(*length * slope->pace, divisor);
    shortest = {*length, divides ? lead_of(*slope, *length) : Size(0)};
  }
  return shortest;
}

}  // namespace ixjit
