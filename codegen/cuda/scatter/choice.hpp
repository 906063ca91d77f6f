#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

void schedule_scatter(const Scatter& scatter, Launches& launches);

}  // namespace ixjit::cuda
