#pragma once

#include <optional>
#include <string>

#include "jit/native/machine.hpp"

namespace ixjit::cpu {

/// The named CPU, or the host. It starts no part of LLVM. Only the host has measured cache sizes,
/// so that a named CPU gets the same kernels on every machine.
Machine find_machine(const std::optional<std::string>& cpu);

}  // namespace ixjit::cpu
