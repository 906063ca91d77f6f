#include "codegen/cuda/scatter/choice.hpp"

#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// A warp adds up its own duplicates before its atomic, which helps only while it holds several
/// rows. For longer ones grouping costs little beside the rows themselves.
constexpr std::int64_t longest_atomic_sum = 4;

bool may_use_atomics(const Bands& bands, const Alignments& alignments) {
  const auto [reduce, include_self, dtype] = bands.reducer;
  const bool exists = size_of(dtype) >= 4 && !is_complex(dtype) &&
                      alignment_of(bands.scatter.destination.pointer, alignments) >= size_of(dtype);
  if (!exists || !include_self) return false;
  if (reduce == Reduce::amin || reduce == Reduce::amax) return true;
  return reduce == Reduce::add && Numbering(bands).column_count <= longest_atomic_sum &&
         (is_integer(dtype) || !bands.scatter.reduction.deterministic);
}

}  // namespace

void schedule_scatter(const Scatter& scatter, Launches& launches) {
  const Bands bands(scatter);
  const bool is_direct = bands.scatter.reduction.unique;
  if (is_direct || may_use_atomics(bands, launches.alignments())) {
    if (scatter.checks_first) schedule_move(checks_of(scatter), launches);
    return is_direct ? schedule_direct(bands, launches) : schedule_atomic(bands, launches);
  }
  // These write nothing until they have found the keys, but skip the values of some updates.
  const KeyFinder finder(bands, launches.alignments());
  if (count_checks(finder.tile.code) < count_checks(scatter.code)) {
    schedule_move(checks_of(scatter), launches);
  }
  const bool assigns = bands.reducer.reduce == Reduce::assign;
  (assigns ? schedule_last_writer : schedule_groups)(bands, finder, launches);
}

}  // namespace ixjit::cuda
