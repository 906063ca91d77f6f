#include "templates/lowering/updates.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/ir/loops.hpp"
#include "codegen/terms/cuts.hpp"
#include "codegen/terms/encoder.hpp"
#include "codegen/terms/walks.hpp"

namespace ixjit {
namespace {

/// The depth of the loop that `coordinate` is an affine function of, if there is one.
std::optional<std::size_t> loop_along(const Coordinates& loops, Term coordinate) {
  const std::vector<Addend> addends = coordinate.graph->linear(coordinate).addends;
  const auto loop = addends.size() == 1 ? std::ranges::find(loops, addends[0].term) : loops.end();
  if (loop == loops.end() || addends[0].factor == 0) return std::nullopt;
  return static_cast<std::size_t>(loop - loops.begin());
}

bool are_all_free(const Coordinates& loops, LoopSet free) {
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    if (!steps_of(loops[depth]).is(1) && (free & loop_bit(depth)) == 0) return false;
  }
  return true;
}

/// Merges a Scatter's loops. The destination's strides ride along as one more sum, and a second
/// one, which only ordered loops move along, keeps those from merging with free ones.
void merge_scatter_loops(Scatter& scatter) {
  Instruction destination;
  Instruction order{.strides = std::vector<Number>(scatter.loops.size())};
  std::vector<Number> extents;
  for (const Scatter::Loop& loop : scatter.loops) {
    extents.push_back(loop.extent);
    destination.strides.push_back(loop.stride);
  }
  Size step = 1;
  for (std::size_t depth = extents.size(); depth-- > 0; step *= extents[depth]) {
    if (scatter.loops[depth].ordered) order.strides[depth] = step;
  }

  Code& code = scatter.code;
  code.insert(code.end(), {destination, order});
  merge_loops(code, extents);
  scatter.loops.clear();
  for (std::size_t depth = 0; depth < extents.size(); ++depth) {
    scatter.loops.push_back(
        {extents[depth], code[code.size() - 2].strides[depth], !code.back().strides[depth].is(0)});
  }
  code.resize(code.size() - 2);
}

Scatter encode_scatter(const Updates& updates, const Storage& destination, bool deterministic) {
  const auto& rule = std::get<Scattered>(updates.node->rule);
  const Graph& graph = *updates.value.graph;
  Scatter scatter{.destination = {destination.pointer},
                  .reduction = {rule.reduce, rule.include_self, rule.unique, deterministic}};
  for (const Term loop : updates.loops) {
    scatter.loops.push_back({steps_of(loop), 0, !steps_of(loop).is(1)});
  }

  Encoder encoder(scatter.code, updates.loops);
  for (std::size_t axis = 0; axis < updates.at.size(); ++axis) {
    const Term at = updates.at[axis];
    const Size stride = destination.strides[axis];
    const std::optional<std::size_t> depth = loop_along(updates.loops, at);
    if (!depth && !graph.known(at)) {
      scatter.coordinates.push_back({encoder.value(at), updates.node->shape[axis], stride});
      continue;
    }
    const auto [constant, addends] = graph.linear(at);
    scatter.destination.pointer.offset += constant * stride;
    if (!depth) continue;
    scatter.loops[*depth].stride += addends[0].factor * stride;
    scatter.loops[*depth].ordered = false;
  }
  scatter.guard = encoder.value(updates.guard);
  scatter.value = encoder.value(updates.value);
  merge_scatter_loops(scatter);
  return scatter;
}

Updates narrowed(Updates updates, std::size_t depth, Stretch stretch) {
  const Term whole = updates.loops[depth];
  updates.loops[depth] = whole.graph->loop(stretch.length);
  Substitution substitution(whole, updates.loops[depth] + stretch.begin);
  for (Term& coordinate : updates.at) coordinate = substitution(coordinate);
  updates.value = substitution(updates.value);
  updates.guard = substitution(updates.guard);
  return updates;
}

void add_pieces(const Updates& updates, std::size_t budget, std::vector<Updates>& pieces) {
  const std::vector<Term> terms = terms_under({&updates.value, 1});
  const LoopSet free = updates.cuttable_loops();
  for (std::size_t depth = 0; depth < updates.loops.size(); ++depth) {
    if ((free & loop_bit(depth)) == 0) continue;
    const std::vector<Size> cuts = comparison_cuts(terms, updates.loops[depth]);
    const std::vector<Stretch> stretches = stretches_between(cuts, steps_of(updates.loops[depth]));
    const auto is_exact = [](const Stretch& stretch) { return surely_at_most(0, stretch.length); };
    if (cuts.empty() || cuts.size() >= budget || !std::ranges::all_of(stretches, is_exact))
      continue;
    for (const Stretch& stretch : stretches) {
      if (stretch.length.is(0)) continue;
      add_pieces(narrowed(updates, depth, stretch), budget / stretches.size(), pieces);
    }
    return;
  }
  pieces.push_back(updates);
}

}  // namespace

Updates::Updates(const Node& scattered, Coordinates over, Reader& operands)
    : Scattered::Update(std::get<Scattered>(scattered.rule).update(operands, over)),
      node(&scattered),
      loops(std::move(over)) {
  if (!is_rounded()) return;
  // An index on an axis of one element folds away if that is fixed, so it must if it varies.
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    Graph& graph = *at[axis].graph;
    if (loop_along(loops, at[axis]) || graph.known(at[axis])) continue;
    if (scattered.shape[axis] <= 1) at[axis] = graph.literal(0);
  }
}

LoopSet Updates::free_loops() const {
  LoopSet free = 0;
  for (const Term coordinate : at) {
    if (const auto depth = loop_along(loops, coordinate)) free |= loop_bit(*depth);
  }
  return free;
}

bool Updates::is_rounded() const {
  const auto& rule = std::get<Scattered>(node->rule);
  const bool is_exact = is_integer(node->dtype) || node->dtype == DType::boolean;
  const bool accumulates =
      rule.reduce == Reduce::add || rule.reduce == Reduce::mul || rule.reduce == Reduce::mean;
  return !is_exact && accumulates && !rule.unique && !are_all_free(loops, free_loops());
}

bool Updates::is_move() const {
  const auto& rule = std::get<Scattered>(node->rule);
  if (!are_all_free(loops, free_loops())) return false;
  const auto is_affine = [&](Term coordinate) {
    return loop_along(loops, coordinate) || value.graph->known(coordinate);
  };
  return !guard && (rule.reduce == Reduce::assign || !rule.include_self) &&
         std::ranges::all_of(at, is_affine);
}

Assignment Updates::as_move(const Storage& destination) const {
  return {loops, value, offset_of(*value.graph, destination.strides, at), destination.pointer};
}

std::vector<Scatter> Updates::as_scatters(const Storage& destination, bool deterministic) const {
  std::vector<Updates> pieces;
  add_pieces(*this, most_scatter_pieces, pieces);
  std::vector<Scatter> scatters;
  for (const Updates& piece : pieces) {
    scatters.push_back(encode_scatter(piece, destination, deterministic));
  }
  return scatters;
}

}  // namespace ixjit
