#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

void schedule_move(const Move& move, Launches& launches);

}  // namespace ixjit::cuda
