#pragma once

#include <string>
#include <string_view>

#include "codegen/ir/spec.hpp"

namespace ixjit {

std::string_view name_of(Reduce reduce);

/// A reduction of one dtype, as a running total. codegen/terms/reductions.hpp has its formulas.
struct Reducer {
  Reduce reduce = Reduce::assign;
  bool include_self = true;  ///< always, for `assign`
  DType dtype = DType::u8;   ///< the destination's

  /// Whether the total is a 128-bit integer, so that a mean floors the exact sum.
  bool sums_exactly() const { return reduce == Reduce::mean && is_integer(dtype); }

  /// 16-bit floats accumulate in f32, and round once. A 128-bit integer travels as a `c128`.
  DType total_dtype() const;

  /// Whether the destination's own value takes part.
  bool reads_destination() const { return include_self && reduce != Reduce::assign; }

  /// Whether the destination can hold the running total, so that updates may go straight into it.
  bool runs_in_place() const;

  /// Whether a finish must be told how many updates there were. If not, a total that is still the
  /// identity leaves its element alone.
  bool needs_count() const;

  void describe(Spec& spec) const;
  std::string to_string() const;
};

}  // namespace ixjit
