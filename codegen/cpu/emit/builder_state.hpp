#pragma once

// For builder.cpp and value.cpp alone.

#include <llvm/IR/IRBuilder.h>

#include "codegen/cpu/emit/builder.hpp"

namespace ixjit::cpu {

struct Builder::State {
  State(llvm::Module& owner, const CpuTarget& cpu);

  llvm::Type* type_of(DType dtype, int lanes);

  llvm::Module& module;
  const CpuTarget& target;
  llvm::IRBuilder<> ir;
  llvm::Function* function = nullptr;
  std::vector<llvm::AllocaInst*> variables;
};

}  // namespace ixjit::cpu
