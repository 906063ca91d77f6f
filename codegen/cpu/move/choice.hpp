#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// How large a Move of varying size is taken to be. One that serves a scatter takes the scatter's
/// scale, so that it adds no guards or kernels of its own.
enum class Scale : std::uint8_t { own, small, large };

/// Adds a phase that runs `move`.
void schedule_move(const Move& move, Kernel& kernel, Scale scale = Scale::own);

}  // namespace ixjit::cpu
