#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

void schedule_fold(const Fold& fold, Launches& launches);
void schedule_order(const Sort& sort, Launches& launches);

}  // namespace ixjit::cuda
