#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "codegen/cpu/emit/operations.hpp"
#include "codegen/ir/analysis.hpp"

namespace ixjit::cpu {

/// Code at one step of its outer loops. Entering a loop emits all that has become computable, so
/// nothing invariant is left inside the loops that follow: a row's index is checked once.
class Cursor {
 public:
  /// Before any loop. `code` must outlive it.
  Cursor(RoutineBuilder& b, const Code& code, Checks checks = Checks::reported);
  /// The same, with a destination to keep track of.
  Cursor(RoutineBuilder& b, const Statement& statement);

  /// One loop further in, at step `index`.
  Cursor enter(Value index) const;
  Cursor enter(std::span<const Value> indices) const;
  /// A copy that takes a load's value as given, once its loops are entered.
  Cursor supplied(Ref load, Value value) const;
  /// A copy that reports no more bad indices.
  Cursor silent(Checks checks = Checks::silent) const;
  /// A copy whose destination is `bytes` further on.
  Cursor redirected(Value bytes) const;

  RoutineBuilder& builder() const { return *b_; }
  const Code& code() const { return *code_; }
  Checks checks() const { return checks_; }
  std::size_t depth() const { return indices_.size(); }

  /// The loops that an instruction depends on and that are not entered yet.
  LoopSet pending(Ref ref) const { return (*dependencies_)[ref] & loops_from(depth()); }

  /// Of an instruction with nothing pending.
  Value value(Ref ref) const;
  /// The part of a sum that is not pending.
  Value partial_sum(Ref sum) const;
  /// Where a load reads, or the statement writes, leaving out what is pending.
  Value source(Ref load) const { return pointers_[load]; }
  Value destination() const { return pointers_.back(); }

  /// The start of a later row of a load, which the loop over this row prefetches as it goes.
  Value later_row(Ref load) const { return later_rows_[load]; }
  void aim(Ref load, Value row) { later_rows_[load] = row; }

 private:
  void emit_ready(LoopSet entered);
  Value advanced(Value pointer, const Instruction& sum, LoopSet entered) const;

  RoutineBuilder* b_;
  const Code* code_;
  Checks checks_;
  Ref at_ = no_ref;
  std::shared_ptr<const std::vector<LoopSet>> dependencies_;
  std::vector<Value> indices_;
  std::vector<Value> values_;
  std::vector<Value> later_rows_;
  std::vector<Value> pointers_;  ///< for each load, then the destination's
};

/// Widens a coordinate that `emit_operation` left unsigned or narrow.
Value as_declared(Value value, const Instruction& instruction);

}  // namespace ixjit::cpu
