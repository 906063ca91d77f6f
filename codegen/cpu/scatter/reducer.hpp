#pragma once

// A Reducer's formulas, on scalars and on vectors.

#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/terms/reductions.hpp"

namespace ixjit::cpu {

inline Value identity(Builder& b, const Reducer& reducer) {
  return evaluate(b, identity_of(reducer));
}

inline Value lift(const Reducer& reducer, Value element) {
  return as_stored(evaluate(*element.builder, lift_of(reducer), element));
}

inline Value combine(const Reducer& reducer, Value earlier, Value later) {
  return evaluate(*later.builder, combine_of(reducer), earlier, later);
}

/// What replaces `old`, after `count` updates, at least one, that came to `total`.
inline Value finish(const Reducer& reducer, Value old, Value total, Value count) {
  if (reducer.reads_destination()) {
    total = combine(reducer, lift(reducer, old), total);
    count = count + 1;
  }
  return evaluate(*total.builder, finish_of(reducer, count.dtype), total, count);
}

/// Applies one update, as if it were the only one.
inline void update_in_place(const Reducer& reducer, Value place, Value element) {
  Builder& b = *place.builder;
  const Value old = b.load(place, reducer.dtype, element.lanes);
  b.store(place, finish(reducer, old, lift(reducer, element), b.number(1)));
}

}  // namespace ixjit::cpu
