#pragma once

#include <string>

#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

/// A reduction as a start, a running total and a finish. It works on scalars and on vectors.
struct Reducer {
  Reduce reduce = Reduce::assign;
  bool include_self = true;
  DType dtype = DType::u8;  ///< the destination's

  /// An integer mean's total is a 128-bit integer, which travels as a `c128`.
  DType total_dtype() const;

  /// Whether the destination can hold the running total, so that updates may go straight into it.
  bool runs_in_place() const;

  /// Whether a finish must be told how many updates there were. If not, a total that is still the
  /// identity leaves its element alone.
  bool needs_count() const;

  Value identity(Builder& b) const;
  /// The total of one element.
  Value lift(Value element) const;
  Value combine(Value earlier, Value later) const;
  /// What replaces `old`, after `count` updates, at least one, that came to `total`.
  Value finish(Value old, Value total, Value count) const;
  /// Applies one update, as if it were the only one.
  void update_in_place(Value place, Value element) const;

  void describe(Spec& spec) const;
  std::string to_string() const;
};

}  // namespace ixjit::cpu
