#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

/// Chooses how a GPU runs a Transfer, and adds its launches. It compiles nothing.
void schedule(const Transfer& transfer, Launches& launches);

}  // namespace ixjit::cuda
