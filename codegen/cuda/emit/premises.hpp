#pragma once

// What a schedule may take for granted of numbers that vary. None of it leaves a guard.

#include <cstdint>

#include "codegen/cuda/emit/narrowing.hpp"
#include "codegen/ir/alignments.hpp"

namespace ixjit::cuda {

/// Those of one plan.
struct Premises {
  Alignments alignments;
  Narrowing narrowing;
};

/// An extent or stride that varies counts as large. The schedules for large ones are right for
/// any, so one kernel serves them all.
inline bool is_below(Size size, std::int64_t limit) {
  return !size.varies() && size.hint() < limit;
}

/// The greatest power of two, up to `alignment`, that divides it in every call.
inline std::int64_t aligned_to(std::int64_t alignment, Size bytes) {
  while (alignment > 1 && !exact_quotient(bytes, alignment)) alignment /= 2;
  return alignment;
}

}  // namespace ixjit::cuda
