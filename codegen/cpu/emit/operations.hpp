#pragma once

#include <functional>

#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

enum class Checks : std::uint8_t {
  reported,
  reported_aside,  ///< the same, but an index that counts from the end leaves the main path too
  silent,   ///< made safe without a word: for looking ahead, or when another pass reports them
  skipped,  ///< only for addresses that are prefetched, and never read
};

/// Emits an instruction other than a sum or a load, on scalars or vectors. `operand` gives the
/// value of an earlier one. A coordinate with a `small_bound` may come out as a u32.
Value emit_operation(RoutineBuilder& b, const Code& code, Ref ref, Checks checks,
                     const std::function<Value(Ref)>& operand);

}  // namespace ixjit::cpu
