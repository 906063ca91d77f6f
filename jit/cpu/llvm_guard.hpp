#pragma once

#include <functional>

#include "base/cpu_target.hpp"

namespace llvm {
class Target;
}

namespace ixjit::cpu {

/// Runs `work`, which uses LLVM, where a fork cannot split it. What LLVM deems fatal throws, as
/// does lack of memory. LLVM cleans nothing up as that passes, so `work` must leak the objects that
/// were in use.
void guard_llvm(const std::function<void()>& work);

/// LLVM's code generator and disassembler for a family. Call it under `guard_llvm`.
const llvm::Target& llvm_target(CpuTarget::Family family);

}  // namespace ixjit::cpu
