#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// A Move stores the keys. The rest is compiled ahead of time, and sees only those.
void schedule_counting_sort(const Sort& sort, Kernel& kernel);

}  // namespace ixjit::cpu
