#pragma once

// What arithmetic and casts mean. A Transfer keeps each as one instruction, which is how schedules
// weigh it and `explain` shows it, and a back end expands it as it emits.

#include "codegen/ir/transfer.hpp"
#include "codegen/terms/formula.hpp"

namespace ixjit {

/// Of a cast, arithmetic or a comparison on operands of `from`. Also of a quotient or a remainder,
/// whose second operand is its bound, and which may be computed in i32.
Formula formula_of(const Instruction& instruction, DType from);

/// `Op::convert` between f16 and f32, for a machine that has no instruction for it.
Formula f16_conversion_from(DType from);

/// Arithmetic or a comparison. An operation of one operand ignores `b`.
Symbol expand_op(Op op, Symbol a, Symbol b);
Symbol expand_cast(Symbol a, DType to);

/// Of an f32 or f64, within 2 ulp.
Symbol expand_exp(Symbol x);
Symbol expand_log(Symbol x);

/// Of an integer or a float.
Symbol highest_of(Symbol any, DType dtype);

}  // namespace ixjit
