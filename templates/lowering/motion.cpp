#include "templates/lowering/motion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "codegen/terms/cuts.hpp"
#include "templates/lowering/nominal.hpp"

namespace ixjit {
namespace {

/// Each cut within a cut leaves the simplifier a part of its budget.
constexpr int deepest_nesting = 5;

/// A border this thin, as of a window that slides over a seam, may keep its selects.
constexpr double widest_blur = 16;

double span_of(Term term) {
  const Range range = (*term.graph)[term].range;
  return nominal(range.high, range.low);
}

double span_of(const Addend& addend) {
  return std::abs(nominal(addend.factor)) * span_of(addend.term);
}

/// The loop that can be cut where `a` crosses `threshold`, so that nearly all steps fall on a side.
std::optional<std::size_t> loop_to_cut(Term a, Size threshold, std::span<const Motion> motions) {
  const Graph& graph = *a.graph;
  if (graph[a].dtype != DType::i64) return std::nullopt;
  Linear rest = graph.linear(a);
  const auto widest =
      std::ranges::max_element(rest.addends, {}, [](const Addend& one) { return span_of(one); });
  if (widest == rest.addends.end() || !motions[widest->term.id].folds) return std::nullopt;
  const Addend lead = *widest;
  rest.addends.erase(widest);
  const auto depth = static_cast<std::size_t>(std::bit_width(motions[lead.term.id].loops));
  if (depth == 0) return std::nullopt;

  double blur = 0;
  bool is_inside = true;  // the rest runs through its range in each step of the lead
  for (const Addend& addend : rest.addends) {
    blur += span_of(addend);
    const Motion& motion = motions[addend.term.id];
    is_inside = is_inside && motion.folds && motion.loops % loop_bit(depth) == 0;
  }
  const double step = std::abs(nominal(lead.factor));
  const double gap = nominal(threshold, graph.range_of(rest).low);
  const bool is_clean = blur < step && (is_inside || std::fmod(gap, step) == 0);
  const bool is_thin = blur <= widest_blur && blur * 2 < span_of(lead);
  return is_clean || is_thin ? std::optional(depth - 1) : std::nullopt;
}

/// Whether each addend is a whole digit below `unit`, above it, or can be split into two such.
bool is_in_step(Term a, double unit) {
  const std::vector<Addend> addends = a.graph->linear(a).addends;
  return std::ranges::all_of(addends, [&](const Addend& addend) {
    const double step = std::abs(nominal(addend.factor));
    const double reach = span_of(addend) + step;
    if (std::fmod(step, unit) == 0) return true;
    if (addends.size() == 1) return reach >= 2 * unit * step;
    return std::fmod(unit, step) == 0 &&
           (std::fmod(reach, unit) == 0 || std::fmod(unit, reach) == 0);
  });
}

}  // namespace

Motion motion_of(Term term, const LoopBox& box, std::span<const Motion> earlier) {
  const Graph& graph = *term.graph;
  const TermData& data = graph[term];
  Motion motion;
  const auto absorb = [&](Term operand, double factor) {
    const Motion& theirs = earlier[operand.id];
    if (std::bit_width(theirs.loops) > std::bit_width(motion.loops)) motion.slope = 0;
    if (std::bit_width(theirs.loops) < std::bit_width(motion.loops)) factor = 0;
    motion.loops |= theirs.loops;
    motion.looked_up |= theirs.looked_up;
    motion.uneven |= theirs.uneven;
    motion.folds = motion.folds && theirs.folds;
    motion.nesting = std::max(motion.nesting, theirs.nesting);
    motion.slope += factor * theirs.slope;
  };
  for (const auto& [factor, addend] : data.addends) absorb(addend, nominal(factor));
  const Term a = data.operands[0];
  const Term leader = data.op == Op::select ? data.operands[1] : a;
  for (const Term operand : data.operands) {
    if (operand) absorb(operand, operand == leader ? 1 : 0);
  }

  const auto cut_at = [&](Size threshold, int cuts) {
    const std::optional<std::size_t> depth = loop_to_cut(a, threshold, earlier);
    motion.folds =
        depth && (box.splittable & loop_bit(*depth)) != 0 && ++motion.nesting <= deepest_nesting;
    motion.cuts = motion.folds ? cuts : 0;
    motion.cut_loop = depth.value_or(0);
  };
  const auto may_be_negative = [&] { return !surely_at_most(0, graph[a].range.low); };
  switch (data.op) {
    case Op::loop: {
      const auto depth = std::ranges::find(box.loops, term) - box.loops.begin();
      motion.loops = loop_bit(static_cast<std::size_t>(depth));
      motion.slope = 1;
      return motion;
    }
    case Op::sum:
    case Op::constant:
    case Op::select:
      return motion;
    case Op::bit_and:
      motion.folds = motion.folds && data.dtype == DType::boolean;
      break;
    case Op::clamp:  // its cuts are those of the select that it serves
      cut_at(may_be_negative() ? Size(0) : data.bound, 0);
      break;
    case Op::within: {
      const int above = surely_less(graph[a].range.high, data.bound) ? 0 : 1;
      may_be_negative() ? cut_at(0, 1 + above) : cut_at(data.bound, above);
      break;
    }
    case Op::less:
      motion.folds = false;
      if (const auto bound = graph.known(data.operands[1])) cut_at(*bound, 1);
      break;
    case Op::quotient:
    case Op::remainder: {
      const double divisor = std::max(nominal(data.bound), 1.0);
      const double crossings = span_of(a) / divisor;
      if (data.op == Op::quotient) motion.slope = std::trunc(motion.slope / divisor);
      motion.folds = motion.folds && box.has_periods && is_in_step(a, divisor);
      if (!motion.folds && box.has_periods && crossings < most_crossings) {
        cut_at(data.bound, std::max(static_cast<int>(crossings), 1));
      }
      break;
    }
    case Op::load:
      motion.looked_up = motion.loops;
      motion.slope = 0;
      [[fallthrough]];
    default:
      motion.folds = false;
  }
  if (!motion.folds) motion.uneven = motion.loops;
  return motion;
}

}  // namespace ixjit
