#include "templates/core/put_back.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// Of updates in a row, and of moves under them. Each attempt walks them, so a bound keeps tracing
/// linear; a longer row pays for its copies.
constexpr std::size_t most_updates_put_back = 64;
constexpr std::size_t most_moves_undone = 4;
/// Of views of views, through which one update is put back. Its rule nests as deep.
constexpr std::size_t most_views_crossed = 8;

/// An update of `view`, as one of the tensor under it.
struct ReplayedRule {
  SelectionLayout view;
  std::size_t first_index;  ///< the operand from which those of the view follow
  decltype(Scattered::update) in_view;
  std::size_t views_crossed;

  Scattered::Update operator()(Reader& in, const Coordinates& loops) const {
    Scattered::Update update = in_view(in, loops);
    update.at = view.locate(in, update.at, first_index).at;
    return update;
  }
};

std::size_t views_crossed_by(const Scattered& rule) {
  const auto* replay = rule.update.target<ReplayedRule>();
  return replay == nullptr ? 0 : replay->views_crossed;
}

/// A tensor, and the scatters that have updated it since, the last one first.
struct History {
  const Expr* start;
  std::vector<const Node*> scatters;
};

/// None unless there are scatters.
std::optional<History> history_of(const Expr& updated) {
  if (Trace::current().has_unknowns()) return std::nullopt;
  History history{&updated, {}};
  while (const auto* rule = std::get_if<Scattered>(&history.start->node()->rule)) {
    if (history.scatters.size() == most_updates_put_back ||
        views_crossed_by(*rule) == most_views_crossed) {
      return std::nullopt;
    }
    history.scatters.push_back(history.start->node().get());
    history.start = &operand_of(*history.start, 0);
  }
  return history.scatters.empty() ? std::nullopt : std::optional(std::move(history));
}

/// Beside more updates than the tensor has elements, copies cost little, and may give the updates a
/// better layout. Ask last, as it may leave guards.
bool is_worth_replaying(const History& history) {
  return std::ranges::all_of(history.scatters, [](const Node* scatter) {
    return element_count(std::get<Scattered>(scatter->rule).extents) <=
           element_count(scatter->shape);
  });
}

/// `x`, with the updates that were made to its `view`, which selects no element twice.
Expr replayed(Expr x, const Selection& view, const History& history) {
  const SelectionLayout& layout = view;
  for (const Node* scatter : std::views::reverse(history.scatters)) {
    std::vector<Expr> operands = scatter->operands;
    const std::size_t first_index = operands.size();
    operands.front() = x;
    operands.insert(operands.end(), view.indices.begin(), view.indices.end());

    Scattered rule = std::get<Scattered>(scatter->rule);
    rule.update = ReplayedRule{layout, first_index, rule.update, views_crossed_by(rule) + 1};
    x = make({scatter->operation, x.dtype(), shape_of(x), std::move(operands), std::move(rule)});
  }
  return x;
}

/// Whether `move`, and then those of `view`, lead each element back to its own place.
bool undoes(const Remap& move, const SelectionLayout& view) {
  Graph graph;
  const Coordinates at = all_of_shape(graph, view.source());
  const Coordinates back = view.beyond(graph, move.map(graph, at));
  return position_in(graph, view.source(), back) == position_in(graph, view.source(), at);
}

/// Each use of an index checks it anew.
const Node* unchecked(const Expr& index) {
  const bool is_checked = std::holds_alternative<Checked>(index.node()->rule);
  return (is_checked ? operand_of(index, 0) : index).node().get();
}

bool is_same_view(const Selection& a, const Selection& b) {
  return a.is_same_as(b) && std::ranges::equal(a.indices, b.indices, {}, unchecked, unchecked);
}

}  // namespace

Expr put_back(const Expr& move) {
  const Expr& updated = operand_of(move, 0);
  const std::optional<History> history = history_of(updated);
  if (!history || !surely_equal(element_count(shape_of(updated)), element_count(shape_of(move))))
    return move;
  const std::optional<Remap> back = remap_of(move);

  Selection view("update", StridedView::whole(shape_of(updated)));
  for (const Expr* base = history->start; back && view.through.size() < most_moves_undone;) {
    const std::optional<Remap> step = remap_of(*base);
    if (!step) break;
    view.through.push_back(*step);
    base = &operand_of(*base, 0);
    if (surely_equal(shape_of(*base), shape_of(move)) && undoes(*back, view)) {
      return is_worth_replaying(*history) ? stand_in(replayed(*base, view, *history), move) : move;
    }
  }
  return move;
}

Expr put_back(const Expr& assigned, const Selection& selection) {
  // A promise of unique indices is not relied on: only one element of each index makes a view.
  const auto is_single = [](const Expr& index) { return element_count(shape_of(index)).is(1); };
  const std::optional<History> history = history_of(assigned.node()->operands.back());
  if (!history || selection.is_guarded() || !std::ranges::all_of(selection.indices, is_single)) {
    return assigned;
  }
  const Expr& x = operand_of(assigned, 0);
  const std::optional<Selection> view = selection_read_by(*history->start);
  if (!view || operand_of(*history->start, 0).node() != x.node() ||
      !is_same_view(*view, selection) || (!selection.unique && !selection.is_view()) ||
      !is_worth_replaying(*history)) {
    return assigned;
  }
  return stand_in(replayed(x, *view, *history), assigned);
}

}  // namespace ixjit
