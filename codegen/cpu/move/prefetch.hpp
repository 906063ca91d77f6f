#pragma once

#include <span>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

/// Gives each load a Prefetch in the outermost loop of which one step reads a short run.
void choose_prefetches(const Nest& nest, LoopSchedule& schedule, const CpuTarget& target);

/// At step `index` of a loop that `cursors` have yet to enter, looking up no step from `end` on.
/// Those that have `entered` it are told of the rows to follow.
void emit_prefetches(std::span<const Prefetch> prefetches, std::span<const Cursor> cursors,
                     Value index, Value end, std::span<Cursor> entered);

}  // namespace ixjit::cpu
