#include "codegen/cpu/fold/ranges.hpp"

namespace ixjit::cpu {

Ranges::Ranges(RoutineBuilder& b, const FoldRoutine& routine)
    : b_(b),
      routine_(routine),
      bounds_(b, routine.bounds),
      box_{b.box_begin(routine.folded()), b.box_end(routine.folded())},
      is_first_pass_((routine.has_chunks ? b.value_of(routine.is_first_pass) : b.number(0)) != 0) {}

StepRange Ranges::bounds_of(Value segment) const {
  const Cursor at = bounds_.enter(segment);
  return {at.value(routine_.begin), at.value(routine_.end)};
}

/// The count of segments, if there is none. It must hold for all that follow the first.
Value Ranges::first_with(const std::function<Value(Value, StepRange)>& holds) const {
  const Variable low(b_.number(0));
  const Variable high(b_.value_of(routine_.sweep.loops.front().extent));
  b_.repeat([&] {
    const Value middle = (low.get() + high.get()) >> 1;
    const Value is_past = holds(middle, bounds_of(middle));
    low.set(select(is_past, low.get(), middle + 1));
    high.set(select(is_past, middle, high.get()));
    return low.get() < high.get();
  });
  return low.get();
}

/// None, unless a long segment has all of the box.
StepRange Ranges::segment_around_box() const {
  const Value found = first_with([&](Value, StepRange rows) { return rows.end >= box_.end; });
  const Value segment = min(found, b_.value_of(routine_.sweep.loops.front().extent) - 1);
  const auto [begin, end] = bounds_of(segment);
  const Value has_it =
      (begin <= box_.begin) & (end >= box_.end) & (end - begin > b_.value_of(routine_.chunk));
  return {segment, segment + convert(has_it, DType::i64)};
}

StepRange Ranges::segments() const {
  if (routine_.is_running) {
    return {first_with([&](Value, StepRange rows) { return rows.end > box_.begin; }),
            first_with([&](Value, StepRange rows) { return rows.begin >= box_.end; })};
  }
  const auto share = [&] {
    const auto first_from = [&](Value work) {
      return first_with(
          [&](Value segment, StepRange rows) { return rows.begin + segment >= work; });
    };
    return StepRange{first_from(box_.begin), first_from(box_.end)};
  };
  if (!routine_.has_chunks) return share();
  const Variable first(b_.number(0));
  const Variable last(b_.number(0));
  const auto take = [&](StepRange range) {
    first.set(range.begin);
    last.set(range.end);
  };
  b_.when(is_first_pass_, [&] { take(segment_around_box()); }, [&] { take(share()); });
  return {first.get(), last.get()};
}

StepRange Ranges::of_segment(Value segment) const {
  const auto [begin, end] = bounds_of(segment);
  if (routine_.is_running) return {max(begin, box_.begin), min(end, box_.end)};
  if (!routine_.has_chunks) return {begin, max(begin, end)};
  return {select(is_first_pass_, box_.begin, begin),
          select(is_first_pass_, box_.end, max(begin, end))};
}

StepRange Ranges::of_axis() const {
  if (!routine_.has_chunks)
    return {b_.number(0), b_.value_of(routine_.sweep.loops[routine_.folded()].extent)};
  return {select(is_first_pass_, box_.begin, 0), box_.end};
}

Value Ranges::has_whole_chunks(StepRange range) const {
  return range.end - range.begin > b_.value_of(routine_.chunk);
}

}  // namespace ixjit::cpu
