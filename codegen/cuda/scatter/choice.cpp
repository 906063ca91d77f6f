#include "codegen/cuda/scatter/choice.hpp"

#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// A warp adds up its own duplicates before its atomic, which helps only while it holds several
/// rows. For longer ones grouping costs little beside the rows themselves.
constexpr std::int64_t longest_atomic_sum = 4;

bool may_use_atomics(const Bands& bands, Premises& premises) {
  const auto [reduce, include_self, dtype] = bands.reducer;
  const bool exists =
      size_of(dtype) >= 4 && !is_complex(dtype) &&
      alignment_of(bands.scatter.destination.pointer, premises.alignments) >= size_of(dtype);
  if (!exists || !include_self) return false;
  if (reduce == Reduce::amin || reduce == Reduce::amax) return true;
  return reduce == Reduce::add &&
         is_below(Numbering(bands, premises.narrowing).column_count, longest_atomic_sum + 1) &&
         (is_integer(dtype) || !bands.scatter.reduction.deterministic);
}

}  // namespace

void schedule_scatter(const Scatter& scatter, Launches& launches) {
  // Checks and keys run over only some of the loops, but are safe only if all have a step.
  for (const Scatter::Loop& loop : scatter.loops) launches.skip_if_empty(loop.extent);
  const Bands bands(scatter);
  const bool is_direct = bands.scatter.reduction.unique;
  if (is_direct || may_use_atomics(bands, launches.premises())) {
    if (scatter.checks_first) schedule_move(checks_of(scatter), launches);
    return is_direct ? schedule_direct(bands, launches) : schedule_atomic(bands, launches);
  }
  // These write nothing until they have found the keys, but skip the values of some updates.
  const KeyFinder finder(bands, launches.premises());
  if (count_checks(finder.tile.code) < count_checks(scatter.code)) {
    schedule_move(checks_of(scatter), launches);
  }
  const bool assigns = bands.reducer.reduce == Reduce::assign;
  (assigns ? schedule_last_writer : schedule_groups)(bands, finder, launches);
}

}  // namespace ixjit::cuda
