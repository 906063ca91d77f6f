#pragma once

// Masks, without a branch on any flag: count by chunk, then compact each chunk by a table of
// shuffles or, where few are true, through a small buffer of their positions.

#include "codegen/cpu/kernel.hpp"

namespace ixjit::cpu {

void schedule_count(const Count& count, Kernel& kernel);
void schedule_compact(const Compact& compact, Kernel& kernel);

}  // namespace ixjit::cpu
