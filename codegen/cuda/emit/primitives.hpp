#pragma once

#include "codegen/cuda/emit/source.hpp"
#include "codegen/terms/formula.hpp"

namespace ixjit::cuda {

/// The value whose words are `low` and `high`.
Text constant(DType dtype, const Number& low, const Number& high = {});

/// Names each step, and gives the last. An i64 operand may be an `i32`.
Text evaluate(Source& source, const Formula& formula, const Text& a, const Text& b = {});

}  // namespace ixjit::cuda
