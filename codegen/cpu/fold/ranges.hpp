#pragma once

// Which segments a task takes, and which steps of the folded loop.

#include "codegen/cpu/fold/routine.hpp"

namespace ixjit::cpu {

struct StepRange {
  Value begin;
  Value end;
};

class Ranges {
 public:
  Ranges(RoutineBuilder& b, const FoldRoutine& routine);

  /// False if it has no chunks.
  Value is_first_pass() const { return is_first_pass_; }

  /// The steps of loop 0 that are this task's, if they are segments.
  StepRange segments() const;

  StepRange bounds_of(Value segment) const;
  Value if_empty() const { return bounds_.value(routine_.if_empty); }

  /// What this task totals of one segment. In the first pass that is a whole chunk of a long one.
  StepRange of_segment(Value segment) const;

  /// The same where there are no segments.
  StepRange of_axis() const;

  /// Whether some of a range's chunks may have their totals ready, and up to which step.
  Value has_whole_chunks(StepRange range) const;
  Value end_of_leaps(StepRange range) const { return routine_.is_running ? box_.begin : range.end; }

 private:
  Value first_with(const std::function<Value(Value segment, StepRange rows)>& holds) const;
  StepRange segment_around_box() const;

  RoutineBuilder& b_;
  const FoldRoutine& routine_;
  Cursor bounds_;
  StepRange box_;
  Value is_first_pass_;
};

}  // namespace ixjit::cpu
