#include "templates/gradients/overlap_add.hpp"

#include <algorithm>
#include <utility>

#include "templates/core/elementwise.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// With more windows over an element, the borders are too many to cut apart, and a scatter wins.
constexpr std::int64_t most_overlapping_windows = 16;

/// An axis of the gradient, as it steps along one of the source.
struct Walker {
  std::optional<std::size_t> axis = {};
  Size length = 1;
  Size step = 1;  ///< positive
  bool is_reversed = false;

  Size span() const { return step * (length - 1) + 1; }

  /// `count` steps from its lowest place.
  void put(Graph& graph, Term count, Coordinates& at) const {
    if (!axis) return;
    const Term inside = graph.clamp(count, length);
    at[*axis] = is_reversed ? (length - 1) - inside : inside;
  }
};

/// One axis of the source: windows start along `starts`, and each holds what `window` walks.
struct Windows {
  Size lowest = 0;
  Walker starts = {};
  Walker window = {};
  std::int64_t depth = 1;  ///< its overlap under the guards: the rule has a term for each

  Size overlap() const { return ceil_div(window.span(), starts.step); }
};

/// An element of the gradient, and when it lands on the one that is being summed.
struct Candidate {
  Coordinates at;
  std::vector<Term> conditions = {};
};

/// Whether `coordinate` is a sum of at most two of the `loops`, which it then takes out.
bool take_loops(Graph& graph, const Linear& coordinate, Coordinates& loops) {
  return coordinate.addends.size() <= 2 &&
         std::ranges::all_of(coordinate.addends, [&](const Addend& addend) {
           const auto loop = std::ranges::find(loops, addend.term);
           if (loop != loops.end()) *loop = graph.literal(0);
           return loop != loops.end();
         });
}

Windows windows_along(const Graph& graph, const Linear& coordinate, const Coordinates& loops) {
  Windows windows{coordinate.constant};
  for (const auto& [factor, term] : coordinate.addends) {
    const auto axis = static_cast<std::size_t>(std::ranges::find(loops, term) - loops.begin());
    const Walker walker{axis, graph[term].bound, factor < 0 ? -factor : factor, factor < 0};
    if (walker.is_reversed) windows.lowest -= walker.span() - 1;
    windows.window = std::exchange(windows.starts, walker);
  }
  const Windows swapped{windows.lowest, windows.window, windows.starts};
  return swapped.overlap() < windows.overlap() ? swapped : windows;
}

/// Each of `candidates`, once for each window that may cover `coordinate`.
std::vector<Candidate> covering(Graph& graph, const Windows& windows, Term coordinate,
                                const std::vector<Candidate>& candidates) {
  const auto& [lowest, starts, window, depth] = windows;
  const Term offset = coordinate - lowest;
  std::vector<Candidate> extended;
  for (std::int64_t back = depth; back-- > 0;) {
    const Term shifted = offset - back * starts.step;
    const Term inside = offset % starts.step + back * starts.step;
    for (Candidate candidate : candidates) {
      starts.put(graph, shifted / starts.step, candidate.at);
      window.put(graph, inside / window.step, candidate.at);
      candidate.conditions.push_back(graph.within(shifted, starts.length * starts.step));
      candidate.conditions.push_back(graph.below(inside, window.span()));
      candidate.conditions.push_back(graph.below(inside % window.step, 1));
      extended.push_back(std::move(candidate));
    }
  }
  return extended;
}

struct OverlapAddRule {
  std::vector<Windows> axes;
  std::size_t rank;  ///< of the gradient
  DType dtype;

  Term operator()(Reader& in, const Coordinates& at) const {
    Graph& graph = in.graph();
    std::vector<Candidate> candidates{{Coordinates(rank, graph.literal(0))}};
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      candidates = covering(graph, axes[axis], at[axis], candidates);
    }
    const DType wide = candidates.size() > 1 ? computing_dtype(dtype) : dtype;
    Term total;
    for (const Candidate& candidate : candidates) {
      Term value = graph.cast(in.read(0, candidate.at), wide);
      for (const Term condition : candidate.conditions) {
        value = graph.select(condition, value, graph.constant(wide, {}));
      }
      total = total ? graph.apply(Op::add, total, value) : value;
    }
    return graph.cast(total, dtype);
  }
};

}  // namespace

std::optional<Expr> overlap_added(const Part& part) {
  const auto& [g, selection] = part;
  if (!selection.lookups.empty() || g.dtype() == DType::boolean) return std::nullopt;
  Graph graph;
  const Coordinates loops = all_of_shape(graph, shape_of(g));
  Coordinates left_over = loops;
  std::vector<Linear> coordinates;
  bool has_windows = false;
  for (const Term coordinate : selection.beyond(graph, selection.view.to_source(graph, loops))) {
    coordinates.push_back(graph.linear(coordinate));
    if (!take_loops(graph, coordinates.back(), left_over)) return std::nullopt;
    has_windows = has_windows || coordinates.back().addends.size() == 2;
  }
  // A loop that is left over was broadcast, and must be summed. Windows add in another order than a
  // scatter, so beside them it matters whether it has one step.
  const auto has_one_step = [&](Term loop) {
    return graph.known(loop) || (has_windows && graph[loop].bound == 1);
  };
  if (!std::ranges::all_of(left_over, has_one_step) || is_empty(shape_of(g))) return std::nullopt;

  OverlapAddRule rule{{}, g.ndim(), g.dtype()};
  std::int64_t overlap = 1;
  for (const Linear& coordinate : coordinates) {
    Windows windows = windows_along(graph, coordinate, loops);
    if (windows.overlap() > most_overlapping_windows / overlap) return std::nullopt;
    while (windows.overlap() > windows.depth) ++windows.depth;
    overlap *= windows.depth;
    rule.axes.push_back(windows);
  }
  return make({"overlap_add", g.dtype(), selection.source(), {g}, Mapped{std::move(rule)}});
}

}  // namespace ixjit
