#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/cpu/scatter/reducer.hpp"
#include "codegen/ir/transfer.hpp"

namespace ixjit::cpu {

/// A Scatter with its loops in three bands, which is all that its schedules need to know of them:
///
///     batches   free loops, each step of which is a scatter of its own
///     updates   the ordered loops, in order, and then free ones that the indices depend on
///     row       free loops that no index depends on. At least one, if only of a single step
///
/// Counts saturate, far above what memory holds.
struct Bands {
  explicit Bands(Scatter given);

  Scatter scatter;
  Reducer reducer;
  std::size_t first_update = 0;
  std::size_t first_row = 0;

  /// Of the loops from `first` up to `end`.
  std::int64_t steps(std::size_t first, std::size_t end) const;
  std::int64_t row_elements() const { return steps(first_row, scatter.loops.size()); }
  std::int64_t row_bytes() const { return row_elements() * size_of(reducer.dtype); }

  /// The rows of the destination that the loops from `first` inward can reach.
  std::int64_t targets(std::size_t first) const;

  /// The traffic that one update is worth, and that all are.
  std::int64_t update_bytes() const;
  std::int64_t bytes() const;

  /// Whether an update can be applied to the destination alone, with no total kept aside.
  bool runs_in_place() const { return scatter.reduction.unique || reducer.runs_in_place(); }
};

/// `a * b`, or a bound that leaves room for a few more small factors.
std::int64_t capped_product(std::int64_t a, std::int64_t b);

}  // namespace ixjit::cpu
