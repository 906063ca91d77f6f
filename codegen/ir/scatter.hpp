#pragma once

// What every back end makes of a Scatter, before it chooses a schedule.

#include <cstddef>
#include <cstdint>

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/reducer.hpp"

namespace ixjit {

/// However narrow its elements, an update takes as long as copying this much.
inline constexpr std::int64_t least_update_bytes = 24;

/// The loops that an index or the guard depends on.
LoopSet indexed_loops(const Scatter& scatter);

/// The address sum at which an update writes.
Instruction destination_sum(const Scatter& scatter);

/// The checks of a Scatter alone, each over only the loops that it depends on.
Move checks_of(const Scatter& scatter);

/// A Scatter with its loops in three bands, which is all that its schedules need to know of them:
///
///     batches   free loops, each step of which is a scatter of its own
///     updates   the ordered loops, in order, and then free ones that the indices depend on
///     row       free loops that no index depends on. At least one, if only of a single step
///
/// With no ordered loop, its updates are `unique`. Counts saturate, far above what memory holds.
struct Bands {
  explicit Bands(Scatter given);

  Scatter scatter;
  Reducer reducer;
  std::size_t first_update = 0;
  std::size_t first_row = 0;

  /// Of the loops from `first` up to `end`.
  Size steps(std::size_t first, std::size_t end) const;
  Size row_elements() const { return steps(first_row, scatter.loops.size()); }
  Size row_bytes() const { return row_elements() * size_of(reducer.dtype); }

  /// The rows of the destination that the loops from `first` inward can reach.
  Size targets(std::size_t first) const;

  /// The traffic that one update is worth, and that all are.
  Size update_bytes() const;
  Size bytes() const { return capped_product(steps(0, first_row), update_bytes()); }

  /// Whether an update can be applied to the destination alone, with no total kept aside.
  bool runs_in_place() const { return scatter.reduction.unique || reducer.runs_in_place(); }
};

}  // namespace ixjit
