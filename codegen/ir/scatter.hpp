#pragma once

// What every back end must make of a Scatter in the same way.

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// The loops that an index or the guard depends on.
LoopSet indexed_loops(const Scatter& scatter);

/// Whether the running total is a 128-bit integer, so that a mean floors the exact sum.
constexpr bool sums_exactly(Reduce reduce, DType dtype) {
  return reduce == Reduce::mean && is_integer(dtype);
}

/// Of any other running total: 16-bit floats accumulate in f32, and round once.
constexpr DType accumulator_dtype(Reduce reduce, DType dtype) {
  return is_half(dtype) && reduce != Reduce::assign ? DType::f32 : dtype;
}

/// What joins two totals, for any reduction but `assign`.
Op combining_op(Reduce reduce, DType dtype);

}  // namespace ixjit
