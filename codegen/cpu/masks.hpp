#pragma once

// Masks, without a branch on any flag: count by chunk, then compact each chunk through a small
// buffer of the positions that are true.

#include "codegen/cpu/kernel.hpp"

namespace ixjit::cpu {

void schedule_count(const Count& count, Kernel& kernel);
void schedule_compact(const Compact& compact, Kernel& kernel);

}  // namespace ixjit::cpu
