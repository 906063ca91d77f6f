#pragma once

// Masks, without a branch on any one flag: they are read 64 to a word, in chunks that tasks share.

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

void schedule_count(const Count& count, Kernel& kernel);

/// Each chunk goes by a table of shuffles, or through a small buffer of its true positions.
void schedule_compact(const Compact& compact, Kernel& kernel);

/// Takes a Move that assigns in place where a mask is true, and gives false for any other.
/// It touches no memory for a word that has no true flag.
bool schedule_masked_assignment(const Move& move, Kernel& kernel);

}  // namespace ixjit::cpu
