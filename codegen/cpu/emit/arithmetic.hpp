#pragma once

#include "codegen/cpu/emit/value.hpp"
#include "codegen/ir/op.hpp"

namespace ixjit::cpu {

/// Any operation from `Op::negate` on, over scalars or vectors of the IR's `dtype`.
Value apply(Op op, DType dtype, Value a, Value b = {});

/// `Op::quotient` or `Op::remainder`.
Value divide_coordinate(Op op, Value a, Value divisor, bool nonnegative);

}  // namespace ixjit::cpu
