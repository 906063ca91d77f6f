#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// Adds a phase that runs `move`.
void schedule_move(const Move& move, Kernel& kernel);

}  // namespace ixjit::cpu
