#include "codegen/terms/simplify.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/terms/cuts.hpp"
#include "codegen/terms/encoder.hpp"
#include "codegen/terms/walks.hpp"

namespace ixjit {
namespace {

/// Boxes that one assignment may be split into: enough for a pad of three axes, with room to spare.
constexpr double box_budget = 64;

/// Past this many terms a value is split whatever the budget, since that is what bounds its code.
constexpr std::size_t unwieldy_terms = 96;

/// More divisions than this rarely all fold within the budget, and each box would repeat the rest.
constexpr std::int64_t most_split_divisions = 12;

/// Splitting deepens a nest, and a LoopSet has 64 bits.
constexpr std::size_t deepest_nest = 48;

std::int64_t extent_of(Term loop) { return (*loop.graph)[loop].bound; }

void substitute(Assignment& assignment, Term variable, Term replacement) {
  Substitution substitution(variable, replacement);
  assignment.value = substitution(assignment.value);
  assignment.at = substitution(assignment.at);
}

/// Makes the destination's strides positive, and puts the largest outermost.
void order_by_destination(Assignment& assignment) {
  Graph& graph = *assignment.value.graph;
  std::erase_if(assignment.loops, [&](Term loop) { return graph[loop].op != Op::loop; });
  if (!assignment.at) return;

  std::vector<Addend> strides = graph.linear(assignment.at).addends;
  std::ranges::sort(strides, {}, [](const Addend& stride) { return -std::abs(stride.factor); });
  assignment.loops.clear();
  for (const auto& [stride, loop] : strides) {
    if (stride < 0) substitute(assignment, loop, extent_of(loop) - 1 - loop);
    assignment.loops.push_back(loop);
  }
}

/// The same value as bits of the same width, or none if any of it is computed.
Term as_opaque(Term value) {
  Graph& graph = *value.graph;
  const TermData& data = graph[value];
  const DType opaque = opaque_dtype(size_of(data.dtype));
  if (data.op == Op::load) return graph.load(opaque, data.pointer, data.operands[0]);
  if (data.op == Op::constant) return graph.constant(opaque, data.bits);
  if (data.op != Op::select) return {};
  const Term if_true = as_opaque(data.operands[1]);
  const Term if_false = if_true ? as_opaque(data.operands[2]) : Term{};
  return if_false ? graph.select(data.operands[0], if_true, if_false) : Term{};
}

/// Builds the tree of boxes from the outermost loop inward, which keeps them in memory order.
/// An Assignment's `loops` are those still to be placed.
class BoxSplitter {
 public:
  explicit BoxSplitter(const Assignment& whole) {
    const std::vector<Term> terms = terms_under({&whole.value, 1});
    spare_boxes_ = terms.size();
    reads_destination_ = whole.at && std::ranges::any_of(terms, [&](Term term) {
                           return contact_of(whole, term) != Contact::none;
                         });
  }

  void place(Assignment box, double budget, Nest& parent) {
    std::erase_if(box.loops, [](Term loop) { return (*loop.graph)[loop].op != Op::loop; });
    if (box.loops.empty()) return place_statement(box, parent);

    const Term loop = box.loops.front();
    const std::vector<Term> terms = terms_under({&box.value, 1});
    const auto affordable = [&](const std::vector<std::int64_t>& cuts) {
      return !cuts.empty() && static_cast<double>(cuts.size()) < budget;
    };

    const std::vector<std::int64_t> choices = comparison_cuts(terms, loop);
    if (affordable(choices)) return place_parts(box, choices, budget, parent);
    if (!choices.empty() && terms.size() >= unwieldy_terms && choices.size() <= spare_boxes_) {
      spare_boxes_ -= choices.size();
      return place_parts(box, choices, budget, parent);
    }

    const auto divides = [](Term term) { return is_division((*term.graph)[term].op); };
    if (std::ranges::count_if(terms, divides) > most_split_divisions) {
      return place_loop(std::move(box), budget, parent);
    }
    const std::int64_t period = division_period(terms, loop);
    if (period != 0 && enclosing_.size() + box.loops.size() < deepest_nest) {
      const std::int64_t whole_periods = extent_of(loop) / period * period;
      if (whole_periods == extent_of(loop)) return place_periods(box, period, budget, parent);
      if (affordable({whole_periods})) return place_parts(box, {whole_periods}, budget, parent);
    }
    if (const auto cuts = division_cuts(terms, loop); affordable(cuts)) {
      return place_parts(box, cuts, budget, parent);
    }
    place_loop(std::move(box), budget, parent);
  }

 private:
  void place_parts(const Assignment& box, std::vector<std::int64_t> ends, double budget,
                   Nest& parent) {
    const Term loop = box.loops.front();
    ends.push_back(extent_of(loop));
    std::int64_t begin = 0;
    for (const std::int64_t end : ends) {
      Assignment part = box;
      part.loops.front() = loop.graph->loop(end - begin);
      substitute(part, loop, part.loops.front() + begin);
      // The budget follows the elements, but a thin border keeps enough to be split again.
      const double share = static_cast<double>(end - begin) / static_cast<double>(ends.back());
      const double fair_share = 1 / static_cast<double>(ends.size());
      place(std::move(part), budget * (share + fair_share) / 2, parent);
      begin = end;
    }
  }

  void place_periods(Assignment box, std::int64_t period, double budget, Nest& parent) {
    const Term loop = box.loops.front();
    const Term outer = loop.graph->loop(extent_of(loop) / period);
    const Term inner = loop.graph->loop(period);
    substitute(box, loop, outer * period + inner);
    box.loops.front() = inner;
    box.loops.insert(box.loops.begin(), outer);
    place(std::move(box), budget, parent);
  }

  void place_loop(Assignment box, double budget, Nest& parent) {
    Nest nest{.extent = extent_of(box.loops.front())};
    enclosing_.push_back(box.loops.front());
    box.loops.erase(box.loops.begin());
    place(std::move(box), budget, nest);
    enclosing_.pop_back();
    parent.inner.push_back(std::move(nest));
  }

  void place_statement(const Assignment& box, Nest& parent) {
    Statement& statement = parent.statements.emplace_back();
    Encoder encoder(statement.code, enclosing_);
    const Term opaque = as_opaque(box.value);
    statement.value = encoder.value(opaque ? opaque : box.value);
    statement.destination.pointer = box.destination;
    if (!box.at) return;
    statement.at = encoder.address(box.at, statement.destination.pointer);
    if (!reads_destination_) return;
    statement.in_place = std::ranges::any_of(terms_under({&box.value, 1}), [&](Term term) {
      return contact_of(box, term) != Contact::none;
    });
  }

  std::vector<Term> enclosing_;
  std::size_t spare_boxes_;
  bool reads_destination_;
};

}  // namespace

Contact contact_of(const Assignment& assignment, Term load) {
  const Graph& graph = *load.graph;
  const TermData& data = graph[load];
  if (data.op != Op::load || !data.pointer.same_tensor(assignment.destination)) {
    return Contact::none;
  }
  const std::int64_t size = size_of(data.dtype);
  if (data.pointer != assignment.destination || size != size_of(graph[assignment.value].dtype)) {
    return Contact::any;
  }
  if (data.operands[0] == assignment.at) return Contact::own_element;

  const Range read = graph[data.operands[0]].range;
  const Range written = graph[assignment.at].range;
  if (read.high <= written.low - size || read.low >= written.high + size) return Contact::none;

  // They may also take turns, as two columns do.
  const Linear from = graph.linear(data.operands[0]);
  const Linear to = graph.linear(assignment.at);
  std::int64_t period = 0;
  for (const Linear* offset : {&from, &to}) {
    for (const Addend& addend : offset->addends) period = std::gcd(period, std::int64_t{addend.factor});
  }
  if (period == 0) return Contact::any;
  const std::int64_t apart =
      floor_mod(floor_mod(from.constant, period) - floor_mod(to.constant, period), period);
  return apart >= size && apart <= period - size ? Contact::none : Contact::any;
}

Move simplify(std::span<const Assignment> assignments) {
  Nest root;
  for (Assignment assignment : assignments) {
    order_by_destination(assignment);
    BoxSplitter(assignment).place(assignment, box_budget, root);
  }
  for (Statement& statement : root.statements) {
    insert_loop(statement.code, 0);
    root.inner.push_back({.statements = {std::move(statement)}});
  }
  for (Nest& nest : root.inner) merge_loops(nest, 0);
  fuse_siblings(root.inner, 0);
  return {std::move(root.inner)};
}

}  // namespace ixjit
