#pragma once

// What a scatter's schedules are chosen by. Where a schedule regroups floats, the bits must depend
// on shapes alone. So these count steps and elements, and do not see which loops were merged or
// what was fused, either of which may differ between a fixed plan and one whose sizes vary.

#include "codegen/cpu/move/choice.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cpu {

/// Cutting further only shortens the runs that a task reads: this is four for each of 64 threads.
inline constexpr std::int64_t most_tasks_in_place = 256;

/// The least that a task reads of each update, if it takes only some columns.
inline constexpr std::int64_t least_column_bytes = 1024;

/// Whether the bits of a result depend on how its updates are grouped.
bool is_rounded(const Reducer& reducer);

/// The traffic that one update is worth, and that all are.
Size update_work(const Bands& bands);
Size work_of(const Bands& bands);

/// A small scatter runs on one thread.
Scale scale_of(const Bands& bands);

/// The end of the ordered loops, which start at `first_update`.
std::size_t end_of_ordered(const Bands& bands);

/// About how many tasks could run in place and never meet in the destination.
Size count_free_tasks(const Bands& bands);

}  // namespace ixjit::cpu
