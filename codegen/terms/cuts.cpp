#include "codegen/terms/cuts.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

/// Coordinates of real tensors are far below this, and what is below it cannot overflow here.
constexpr std::int64_t largest_coordinate = std::int64_t{1} << 60;

bool is_moderate(std::int64_t value) {
  return value > -largest_coordinate && value < largest_coordinate;
}

/// `factor * loop + rest`.
struct Slope {
  std::int64_t factor = 0;
  Range rest;
  bool only_loops = true;  ///< `rest` is affine in other loops
};

std::optional<Slope> slope_of(Term term, Term loop) {
  const Graph& graph = *term.graph;
  if (graph[term].dtype != DType::i64) return std::nullopt;
  Linear rest = graph.linear(term);
  Slope slope;
  for (Addend& addend : rest.addends) {
    slope.only_loops = slope.only_loops && graph[addend.term].op == Op::loop;
    if (addend.term == loop) slope.factor = std::exchange(addend.factor, 0);
  }
  slope.rest = graph.range_of(rest);
  const bool usable = slope.factor != 0 && is_moderate(slope.factor) &&
                      is_moderate(slope.rest.low) && is_moderate(slope.rest.high);
  return usable ? std::optional(slope) : std::nullopt;
}

std::optional<Slope> slope_of_dividend(const TermData& data, Term loop) {
  if (data.op != Op::quotient && data.op != Op::remainder) return std::nullopt;
  const std::optional<Slope> slope = slope_of(data.operands[0], loop);
  if (!slope || slope->only_loops) return slope;
  // A look-up that shifts the loop only a little, as a random crop does, leaves a long interior.
  const std::int64_t blur = (slope->rest.high - slope->rest.low) / std::abs(slope->factor);
  return blur < (*loop.graph)[loop].bound / 2 ? slope : std::nullopt;
}

class CutList {
 public:
  explicit CutList(Term loop) : extent_((*loop.graph)[loop].bound) {}

  /// Adds where `slope < threshold` changes, for the least rest and for the greatest.
  void add(const Slope& slope, std::int64_t threshold) {
    if (!is_moderate(threshold)) return;
    for (const std::int64_t rest : {slope.rest.low, slope.rest.high}) {
      const std::int64_t step = slope.factor > 0 ? ceil_div(threshold - rest, slope.factor)
                                                 : floor_div(rest - threshold, -slope.factor) + 1;
      if (step > 0 && step < extent_) steps_.push_back(step);
    }
  }

  std::vector<std::int64_t> sorted() && {
    std::sort(steps_.begin(), steps_.end());
    steps_.erase(std::unique(steps_.begin(), steps_.end()), steps_.end());
    return std::move(steps_);
  }

 private:
  std::int64_t extent_;
  std::vector<std::int64_t> steps_;
};

}  // namespace

std::vector<std::int64_t> comparison_cuts(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  CutList comparisons(loop);
  CutList clamps(loop);
  for (const Term term : terms) {
    const TermData& data = graph[term];
    if (data.op != Op::less && data.op != Op::within && data.op != Op::clamp) continue;
    const std::optional<Slope> slope = slope_of(data.operands[0], loop);
    if (!slope) continue;
    if (data.op != Op::less) {
      CutList& cuts = data.op == Op::clamp ? clamps : comparisons;
      cuts.add(*slope, 0);
      cuts.add(*slope, data.bound);
    } else if (const std::optional<std::int64_t> bound = graph.known(data.operands[1])) {
      comparisons.add(*slope, *bound);
    }
  }
  // Most clamps guard the side of a select that is not chosen, and go when it does.
  std::vector<std::int64_t> cuts = std::move(comparisons).sorted();
  return cuts.empty() ? std::move(clamps).sorted() : cuts;
}

std::int64_t division_period(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  std::int64_t least = 0;
  for (const Term term : terms) {
    const std::optional<Slope> slope = slope_of_dividend(graph[term], loop);
    if (!slope || !slope->only_loops) continue;
    const std::int64_t divisor = graph[term].bound;
    const std::int64_t period = divisor / std::gcd(slope->factor, divisor);
    const bool repeats = period > 1 && period <= graph[loop].bound / 2;
    if (repeats && (least == 0 || period < least)) least = period;
  }
  return least;
}

std::vector<std::int64_t> division_cuts(std::span<const Term> terms, Term loop) {
  const Graph& graph = *loop.graph;
  CutList cuts(loop);
  for (const Term term : terms) {
    const TermData& data = graph[term];
    const std::optional<Slope> slope = slope_of_dividend(data, loop);
    if (!slope) continue;
    const Range range = graph[data.operands[0]].range;
    if (!is_moderate(range.low) || !is_moderate(range.high)) continue;
    const std::int64_t first = floor_div(range.low, data.bound) + 1;
    const std::int64_t last = floor_div(range.high, data.bound);
    if (last - first >= most_crossings) continue;
    for (std::int64_t multiple = first; multiple <= last; ++multiple) {
      cuts.add(*slope, multiple * data.bound);
    }
  }
  return std::move(cuts).sorted();
}

}  // namespace ixjit
