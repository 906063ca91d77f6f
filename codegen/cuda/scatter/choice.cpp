#include "codegen/cuda/scatter/choice.hpp"

#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// A warp adds up its own duplicates before its atomic, which helps only while it holds several
/// rows.
constexpr std::int64_t longest_atomic_sum = 4;

using OneLaunch = void (*)(const Bands&, Launches&);

/// The schedule that applies each update where it stands, if there is one.
OneLaunch one_launch_for(const Bands& bands, Premises& premises) {
  if (bands.scatter.reduction.unique) return schedule_direct;
  const auto [reduce, include_self, dtype] = bands.reducer;
  const bool has_atomics =
      size_of(dtype) >= 4 && !is_complex(dtype) &&
      alignment_of(bands.scatter.destination.pointer, premises.alignments) >= size_of(dtype);
  if (!has_atomics || !include_self) return nullptr;
  if (reduce == Reduce::amin || reduce == Reduce::amax) return schedule_atomic;
  if (reduce != Reduce::add || (is_float(dtype) && bands.scatter.reduction.deterministic)) {
    return nullptr;
  }
  if (is_below(Numbering(bands, premises.narrowing).column_count, longest_atomic_sum + 1)) {
    return schedule_atomic;
  }
  return is_float(dtype) ? schedule_atomic_rows : nullptr;
}

}  // namespace

void schedule_scatter(const Scatter& scatter, Launches& launches) {
  // Checks and keys run over only some of the loops, but are safe only if all have a step.
  for (const Scatter::Loop& loop : scatter.loops) launches.skip_if_empty(loop.extent);
  const Bands bands(scatter);
  if (const OneLaunch schedule = one_launch_for(bands, launches.premises())) {
    if (scatter.checks_first) schedule_move(checks_of(scatter), launches);
    return schedule(bands, launches);
  }
  if (suits_slabs(bands)) return schedule_slabs(bands, launches);
  // These write nothing until they have found the keys, but skip the values of some updates.
  const KeyFinder finder(bands, launches.premises());
  if (count_checks(finder.tile.code) < count_checks(scatter.code)) {
    schedule_move(checks_of(scatter), launches);
  }
  const bool assigns = bands.reducer.reduce == Reduce::assign;
  (assigns ? schedule_last_writer : schedule_groups)(bands, finder, launches);
}

}  // namespace ixjit::cuda
