#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// Adds the phases that run `scatter`.
void schedule_scatter(const Scatter& scatter, Kernel& kernel);

}  // namespace ixjit::cpu
