#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// Chooses how the CPU runs a Transfer. It compiles nothing. A `variant`, which is below the
/// `variants()` of the Kernel that comes without one, is what another thread count may choose.
Kernel schedule(const Transfer& transfer, const CpuTarget& target, Baking baking,
                Size workspace_bytes, std::optional<std::size_t> variant = {});

}  // namespace ixjit::cpu
