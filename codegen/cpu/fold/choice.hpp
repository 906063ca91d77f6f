#pragma once

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

void schedule_fold(const Fold& fold, Kernel& kernel);

}  // namespace ixjit::cpu
