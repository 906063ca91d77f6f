#pragma once

#include <vector>

#include "codegen/cpu/kernel.hpp"
#include "codegen/cpu/move_schedule.hpp"

namespace ixjit::cpu {

/// Cuts a routine's outer loops into boxes of about `task_bytes`, and sets each loop's share.
/// A box covers long runs of the source as well as of the destination, so it is a cache block too.
std::vector<Blocking> divide_into_tasks(MoveRoutine& routine, bool streams,
                                        const CpuTarget& target);

/// Sets the shares of the outer loops from a division that is given.
void share_out(LoopSchedule& schedule, const std::vector<Blocking>& loops);

}  // namespace ixjit::cpu
