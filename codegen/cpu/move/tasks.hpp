#pragma once

#include <vector>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/move/circumstances.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

/// Cuts a routine's outer loops into boxes of about `task_bytes`, and sets each loop's share.
/// A box covers long runs of the source as well as of the destination, so it is a cache block too.
std::vector<Blocking> divide_into_tasks(MoveRoutine& routine, const Circumstances& in);

/// Blocks for the perfect loops of `root`, filled from the innermost outward to `task_bytes`, or to
/// `least_steps` steps if that is more. A Move that `is_small` takes them whole, if they vary.
std::vector<Blocking> block_perfect_loops(Nest& root, std::int64_t least_steps, bool is_small);

/// Sets the shares of the outer loops from a division that is given.
void share_out(LoopSchedule& schedule, const std::vector<Blocking>& loops);

}  // namespace ixjit::cpu
