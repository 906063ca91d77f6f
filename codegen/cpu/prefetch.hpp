#pragma once

#include <span>

#include "codegen/cpu/cursor.hpp"
#include "codegen/cpu/move_schedule.hpp"

namespace ixjit::cpu {

/// Gives each load a Prefetch in the outermost loop of which one step reads a short run.
void choose_prefetches(const Nest& nest, LoopSchedule& schedule, const CpuTarget& target);

/// At step `index` of a loop of `extent` steps, which `cursors` have yet to enter.
void emit_prefetches(std::span<const Prefetch> prefetches, std::span<const Cursor> cursors,
                     Value index, Value extent);

}  // namespace ixjit::cpu
