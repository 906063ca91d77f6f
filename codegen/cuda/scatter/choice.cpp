#include "codegen/cuda/scatter/choice.hpp"

#include <algorithm>

#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/updates.hpp"
#include "codegen/ir/analysis.hpp"

namespace ixjit::cuda {
namespace {

/// A warp adds up its own duplicates before its atomic, which helps only while it holds several
/// rows. For longer ones grouping costs little beside the rows themselves.
constexpr std::int64_t longest_atomic_sum = 4;

bool may_use_atomics(const Scatter& scatter, const Alignments& alignments) {
  const Updates updates(scatter);
  const auto [dtype, reduce, include_self] = updates.reducer;
  const bool exists = size_of(dtype) >= 4 && !is_complex(dtype) &&
                      alignment_of(scatter.destination.pointer, alignments) >= size_of(dtype);
  if (!exists || !include_self) return false;
  if (reduce == Reduce::amin || reduce == Reduce::amax) return true;
  return reduce == Reduce::add && updates.row_length() <= longest_atomic_sum &&
         (is_integer(dtype) || !scatter.reduction.deterministic);
}

}  // namespace

ScatterSchedule choose_schedule(const Scatter& scatter, const Alignments& alignments) {
  const bool may_meet = std::ranges::any_of(
      scatter.loops, [](const Scatter::Loop& loop) { return loop.ordered && loop.extent > 1; });
  if (scatter.reduction.unique || !may_meet) return ScatterSchedule::direct;
  if (scatter.reduction.reduce == Reduce::assign) return ScatterSchedule::last_writer;
  return may_use_atomics(scatter, alignments) ? ScatterSchedule::atomic : ScatterSchedule::grouped;
}

void schedule_scatter(const Scatter& scatter, Launches& launches) {
  const ScatterSchedule schedule = choose_schedule(scatter, launches.alignments());
  const Updates updates(scatter);

  // Schedules that find keys first write nothing until then, but skip the values of some updates.
  const bool finds_keys =
      schedule != ScatterSchedule::direct && schedule != ScatterSchedule::atomic;
  if (finds_keys ? !updates.keys_check_everything() : scatter.checks_first) {
    schedule_move(checks_of(scatter), launches);
  }
  switch (schedule) {
    case ScatterSchedule::direct:
      return schedule_direct(updates, launches);
    case ScatterSchedule::last_writer:
      return schedule_last_writer(updates, launches);
    case ScatterSchedule::atomic:
      return schedule_atomic(updates, launches);
    case ScatterSchedule::grouped:
      return schedule_grouped(updates, launches);
  }
}

}  // namespace ixjit::cuda
