#pragma once

#include <vector>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/move/schedule.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cpu {

/// Undoes the choices that would give a routine new code as its varying extents grow: whether a run
/// fills a vector, and whether a task takes all of a loop, a block of it or one step. It may add to
/// the job's `loops`, which are null if other routines share them.
void serve_any_length(MoveRoutine& routine, std::vector<Blocking>* loops, Baking& baking);

}  // namespace ixjit::cpu
