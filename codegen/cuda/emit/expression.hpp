#pragma once

// Operations on values, as text. Operands may appear more than once, so pass names.

#include "codegen/cuda/emit/source.hpp"

namespace ixjit::cuda {

/// Any operation from `negate` on, over operands of `dtype`.
Text apply(Op op, DType dtype, const Text& a, const Text& b = {});

Text cast(const Text& value, DType from, DType to);

Text constant(const Instruction& instruction);

}  // namespace ixjit::cuda
