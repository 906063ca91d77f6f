#pragma once

#include <optional>
#include <string>

#include "base/cpu_target.hpp"

namespace ixjit::cpu {

/// A CPU to compile for, as schedules see it and as LLVM names it.
struct Machine {
  CpuTarget target;
  std::string triple;
  std::string features;  ///< beyond those that its name implies, such as "+avx2,-avx512f"
  bool runs_here = true;
};

/// The named CPU, or the host. It starts no part of LLVM. Only the host has measured cache sizes,
/// so that a named CPU gets the same kernels on every machine.
Machine find_machine(const std::optional<std::string>& cpu);

}  // namespace ixjit::cpu
