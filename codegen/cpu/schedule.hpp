#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// Chooses how the CPU runs a Transfer. It compiles nothing.
Kernel schedule(const Transfer& transfer, const CpuTarget& target, Baking& baking,
                std::int64_t workspace_bytes);

}  // namespace ixjit::cpu
