#pragma once

#include "codegen/cpu/emit/builder.hpp"
#include "codegen/terms/formula.hpp"

namespace ixjit::cpu {

/// One bit a lane, from a bool that was computed or one that is still a byte.
Value truth(Value flag);

/// A computed bool as the byte that is stored. Any other value is that already.
Value as_stored(Value value);

/// `Op::select`.
Value emit_select(Value condition, Value if_true, Value if_false);

/// On scalars or vectors. Complex values have one lane.
Value evaluate(Builder& builder, const Formula& formula, Value a = {}, Value b = {});

}  // namespace ixjit::cpu
