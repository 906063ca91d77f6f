#pragma once

#include "codegen/cpu/emit/value.hpp"

namespace ixjit::cpu {

/// One bit a lane, from a bool that was computed or one that is still a byte.
Value truth(Value flag);

/// A computed bool as the byte that is stored. Any other value is that already.
Value as_stored(Value value);

/// `Op::cast`. `from` is the IR's dtype, which for a loaded bool is not the Value's.
Value cast(Value a, DType from, DType to);

struct ComplexParts {
  Value real;
  Value imaginary;
};

/// Complex values have one lane.
ComplexParts parts_of(Value complex);
Value complex_of(Value real, Value imaginary);

}  // namespace ixjit::cpu
