#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

void schedule_count(const Count& count, Launches& launches);
void schedule_compact(const Compact& compact, Launches& launches);

}  // namespace ixjit::cuda
