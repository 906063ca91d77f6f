#pragma once

#include <span>

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

/// Chooses how a GPU runs Transfers, one after another. It compiles nothing.
Launches schedule(std::span<const Transfer* const> transfers, Baking baking,
                  const Alignments& alignments, Size workspace_bytes);

}  // namespace ixjit::cuda
