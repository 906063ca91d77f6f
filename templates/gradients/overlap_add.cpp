#include "templates/gradients/overlap_add.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/arithmetic.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// With more windows over an element, the borders are too many to cut apart, and a scatter wins.
constexpr std::int64_t most_overlapping_windows = 16;

/// An axis of the gradient, as it steps along one of the source.
struct Walker {
  std::optional<std::size_t> axis = {};
  std::int64_t length = 1;
  std::int64_t step = 1;  ///< positive
  bool is_reversed = false;

  std::int64_t span() const { return step * (length - 1) + 1; }

  /// `count` steps from its lowest place.
  void put(Graph& graph, Term count, Coordinates& at) const {
    if (!axis) return;
    const Term inside = graph.clamp(count, length);
    at[*axis] = is_reversed ? (length - 1) - inside : inside;
  }
};

/// One axis of the source: windows start along `starts`, and each holds what `window` walks.
struct Windows {
  std::int64_t lowest = 0;
  Walker starts = {};
  Walker window = {};

  std::int64_t overlap() const { return ceil_div(window.span(), starts.step); }
};

/// An element of the gradient, and when it lands on the one that is being summed.
struct Candidate {
  Coordinates at;
  std::vector<Term> conditions = {};
};

/// None unless `coordinate` is a sum of at most two of the `loops`, which it then takes out.
std::optional<Windows> windows_along(Graph& graph, Term coordinate, Coordinates& loops) {
  const auto [constant, addends] = graph.linear(coordinate);
  if (addends.size() > 2) return std::nullopt;
  Windows windows{graph[coordinate].range.low};
  for (const auto& [factor, term] : addends) {
    const auto loop = std::ranges::find(loops, term);
    if (loop == loops.end()) return std::nullopt;
    *loop = graph.literal(0);
    windows.window =
        std::exchange(windows.starts, {static_cast<std::size_t>(loop - loops.begin()),
                                       graph[term].bound, std::abs(factor), factor < 0});
  }
  const Windows swapped{windows.lowest, windows.window, windows.starts};
  return swapped.overlap() < windows.overlap() ? swapped : windows;
}

/// Each of `candidates`, once for each window that may cover `coordinate`.
std::vector<Candidate> covering(Graph& graph, const Windows& windows, Term coordinate,
                                const std::vector<Candidate>& candidates) {
  const auto& [lowest, starts, window] = windows;
  const Term offset = coordinate - lowest;
  std::vector<Candidate> extended;
  for (std::int64_t back = windows.overlap(); back-- > 0;) {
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
  Coordinates loops = all_of_shape(graph, g.shape());
  OverlapAddRule rule{{}, g.ndim(), g.dtype()};
  std::int64_t overlap = 1;
  for (const Term coordinate : selection.beyond(graph, selection.view.to_source(graph, loops))) {
    const std::optional<Windows> windows = windows_along(graph, coordinate, loops);
    if (!windows || windows->overlap() > most_overlapping_windows / overlap) return std::nullopt;
    overlap *= windows->overlap();
    rule.axes.push_back(*windows);
  }
  // A loop that is left over was broadcast, and must be summed.
  if (!std::ranges::all_of(loops, [&](Term loop) { return graph.known(loop).has_value(); })) {
    return std::nullopt;
  }
  return make({"overlap_add", g.dtype(), selection.source(), {g}, Mapped{std::move(rule)}});
}

}  // namespace ixjit
