#pragma once

#include <span>

#include "codegen/cpu/emit/procedure.hpp"

namespace llvm {
class Module;
}

namespace ixjit::cpu {

/// Adds a function for each, with its Variables in registers and without what is never used.
void lower_to_llvm(std::span<const Procedure> procedures, llvm::Module& module);

}  // namespace ixjit::cpu
