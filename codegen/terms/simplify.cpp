#include "codegen/terms/simplify.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/terms/cuts.hpp"
#include "codegen/terms/encoder.hpp"
#include "codegen/terms/walks.hpp"
#include "sizes/proofs.hpp"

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

Size extent_of(Term loop) { return (*loop.graph)[loop].bound; }

/// While it lives, terms fold as if loops of these extents had a step.
class Running {
 public:
  Running(Graph& graph, std::span<const Size> extents) : supposition_(extents) {
    if (std::ranges::any_of(extents, &Size::varies)) scope_.emplace(graph);
  }

 private:
  Supposition supposition_;
  std::optional<Graph::Scope> scope_;
};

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

  std::vector<Addend> strides;
  for (const Addend& next : graph.linear(assignment.at).addends) {
    const auto is_finer = [&](const Addend& other) {
      return is_coarser(next.factor, other.factor);
    };
    strides.insert(std::ranges::find_if(strides, is_finer), next);
  }
  // A loop that stays on one element has one step, if it has any.
  std::erase_if(assignment.loops, [&](Term loop) {
    return !extent_of(loop).varies() || std::ranges::count(strides, loop, &Addend::term) > 0;
  });
  for (const auto& [stride, loop] : strides) {
    if (stride < 0) substitute(assignment, loop, extent_of(loop) - 1 - loop);
    assignment.loops.push_back(loop);
  }
}

/// Builds its terms again, so that they fold by what is now supposed.
void refold(Assignment& assignment) {
  for (Term& loop : assignment.loops) {
    if (!extent_of(loop).varies()) continue;
    const Term fresh = loop.graph->loop(extent_of(loop));
    substitute(assignment, std::exchange(loop, fresh), fresh);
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

/// An Assignment whose `loops` are those still to be placed.
struct Box : Assignment {
  /// A part is folded as if the loop that it was cut from had a step. Where its own steps do not
  /// prove that, this is 0 in a call in which it is false, and else 1.
  Size gate = 1;
};

/// Builds the tree of boxes from the outermost loop inward, which keeps them in memory order.
class BoxSplitter {
 public:
  explicit BoxSplitter(const Assignment& whole) {
    const std::vector<Term> terms = terms_under({&whole.value, 1});
    spare_boxes_ = terms.size();
    reads_destination_ = whole.at && std::ranges::any_of(terms, [&](Term term) {
                           return contact_of(whole, term) != Contact::apart;
                         });
  }

  void place(Box box, double budget, Nest& parent) {
    std::erase_if(box.loops, [](Term loop) { return (*loop.graph)[loop].op != Op::loop; });
    if (box.loops.empty()) return place_statement(box, parent);

    const Term loop = box.loops.front();
    const std::vector<Term> terms = terms_under({&box.value, 1});
    const auto affordable = [&](const std::vector<Size>& cuts) {
      return !cuts.empty() && static_cast<double>(cuts.size()) < budget;
    };

    const std::vector<Size> choices = comparison_cuts(terms, loop);
    if (affordable(choices)) return place_parts(box, choices, budget, parent);
    // Each clamp that may be void would leave a guard.
    const bool must_split = terms.size() >= unwieldy_terms || (*loop.graph)[box.value].may_be_void;
    if (!choices.empty() && must_split && choices.size() <= spare_boxes_) {
      spare_boxes_ -= choices.size();
      return place_parts(box, choices, budget, parent);
    }

    const auto divides = [](Term term) { return is_division((*term.graph)[term].op); };
    if (std::ranges::count_if(terms, divides) > most_split_divisions) {
      return place_loop(std::move(box), budget, parent);
    }
    const std::optional<Period> period = division_period(terms, loop);
    if (period && enclosing_.size() + box.loops.size() < deepest_nest) {
      const auto [length, lead] = *period;
      const std::optional<Size> count = exact_quotient(extent_of(loop), length);
      if (count && lead.is(0)) return place_part(box, {0, length}, *count, budget, parent);
      // Ends of unknown length each repeat the inner loops, which outlast a division anyway.
      const std::vector cut{lead.is(0) ? floor_div(extent_of(loop), length) * length : lead};
      if (affordable(cut) && (!length.varies() || box.loops.size() == 1)) {
        return place_parts(box, cut, budget, parent);
      }
    }
    if (const auto cuts = division_cuts(terms, loop); affordable(cuts)) {
      return place_parts(box, cuts, budget, parent);
    }
    place_loop(std::move(box), budget, parent);
  }

 private:
  void place_parts(const Box& box, std::span<const Size> cuts, double budget, Nest& parent) {
    const Size extent = extent_of(box.loops.front());
    const double fair_share = 1 / static_cast<double>(cuts.size() + 1);
    for (const Stretch& stretch : stretches_between(cuts, extent)) {
      // The budget follows the elements, but a thin border keeps enough to be split again.
      const double share =
          extent.varies() || stretch.length.varies()
              ? fair_share
              : static_cast<double>(stretch.length.hint()) / static_cast<double>(extent.hint());
      place_part(box, stretch, 1, budget * (share + fair_share) / 2, parent);
    }
  }

  /// Narrows the first loop to `count` stretches in a row, from `first` on.
  void place_part(Box box, Stretch first, Size count, double budget, Nest& parent) {
    const Term loop = box.loops.front();
    Graph& graph = *loop.graph;
    box.gate = gate_of(box, {count, first.length});
    if (first.length.is(1)) first.length = box.gate;
    if (surely_at_most(first.length, 0)) return;

    const Running running(graph, std::array{count, first.length});
    const Term outer = graph.loop(count);
    const Term inner = graph.loop(first.length);
    substitute(box, loop, outer * first.length + inner + first.begin);
    box.loops.front() = inner;
    box.loops.insert(box.loops.begin(), outer);
    place(std::move(box), budget, parent);
  }

  /// Of a box whose first loop gives way to loops of these extents.
  Size gate_of(const Box& box, std::vector<Size> extents) const {
    const Size replaced = extent_of(box.loops.front());
    if (!replaced.varies()) return box.gate;
    for (const std::span loops : {std::span(enclosing_), std::span(box.loops).subspan(1)}) {
      std::ranges::copy(extents_of(loops), std::back_inserter(extents));
    }
    if (const Supposition only(extents, Supposition::Earlier::dropped);
        surely_at_most(extents[1], replaced) || surely_less(0, replaced)) {
      return box.gate;
    }
    const Supposition nothing({}, Supposition::Earlier::dropped);
    return least(box.gate, greatest(replaced, 0));
  }

  void place_loop(Box box, double budget, Nest& parent) {
    Nest nest{.extent = steps_of(box)};
    enclosing_.push_back(box.loops.front());
    box.loops.erase(box.loops.begin());
    box.gate = 1;
    place(std::move(box), budget, nest);
    enclosing_.pop_back();
    if (!nest.statements.empty() || !nest.inner.empty()) parent.inner.push_back(std::move(nest));
  }

  /// Of the first loop, in any call.
  static Size steps_of(const Box& box) {
    const Supposition nothing({}, Supposition::Earlier::dropped);
    return greatest(extent_of(box.loops.front()), 0) * box.gate;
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
      return contact_of(box, term) != Contact::apart;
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
    return Contact::apart;
  }
  const std::int64_t size = size_of(data.dtype);
  if (!surely_equal(data.pointer.offset, assignment.destination.offset) ||
      size != size_of(graph[assignment.value].dtype)) {
    return Contact::any;
  }
  if (data.operands[0] == assignment.at) return Contact::own_element;

  const Supposition running(extents_of(assignment.loops));
  const Linear from = graph.linear(data.operands[0]);
  const Linear to = graph.linear(assignment.at);
  const Range read = graph.range_of(from);
  const Range written = graph.range_of(to);
  if (written.is_bounded() && (surely_at_most(read.high, written.low - size) ||
                               surely_at_most(written.high + size, read.low))) {
    return Contact::apart;
  }

  // They may also take turns, as two columns do.
  Size period = 0;
  for (const Linear* offset : {&from, &to}) {
    for (const Addend& addend : offset->addends) period = common_factor(period, addend.factor);
  }
  if (!surely_less(0, period)) return Contact::any;
  const Size apart =
      floor_mod(floor_mod(from.constant, period) - floor_mod(to.constant, period), period);
  return surely_at_most(size, apart) && surely_at_most(apart, period - size) ? Contact::apart
                                                                             : Contact::any;
}

Move simplify(std::span<const Assignment> assignments) {
  Nest root;
  for (Assignment assignment : assignments) {
    const Running running(*assignment.value.graph, extents_of(assignment.loops));
    refold(assignment);
    order_by_destination(assignment);
    BoxSplitter(assignment).place({assignment}, box_budget, root);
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
