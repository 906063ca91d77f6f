#pragma once

// A Fold's one routine. It runs twice if a range may be long: first for the totals of whole chunks,
// and then for the results, leaping over those chunks.

#include "codegen/cpu/scatter/sweep.hpp"

namespace ixjit::cpu {

/// The totals of a row that one task keeps between runs, on its stack.
inline constexpr std::int64_t most_row_block_bytes = 8192;

/// Its loops are the outer ones, the folded one and a row, which may have a single step.
///
/// A task's box of the folded loop is a chunk. In the second pass over segments that give one
/// result each, it is a share of the work instead, where each row and each segment counts as one.
class FoldRoutine final : public Routine {
 public:
  void describe(Spec& spec) override;
  void emit(RoutineBuilder& b) const override;
  std::vector<std::string_view> techniques() const override;
  std::string to_string() const override;

  std::size_t folded() const { return sweep.first_row - 1; }
  bool has_segments() const { return begin != no_ref; }
  bool is_compensated() const;

  Sweep sweep;

  Code bounds;  ///< over loop 0 alone
  Ref begin = no_ref;
  Ref end = no_ref;
  Ref if_empty = no_ref;

  Code finish;
  Ref result = no_ref;
  Ref place = no_ref;  ///< the load of where it goes

  int ways = 1;  ///< with more than one, lanes run along the folded loop
  bool is_running = false;
  bool has_initial = false;
  bool is_one_run = false;          ///< in every call
  std::int64_t unrolled_steps = 0;  ///< all of them, or none

  /// The loop along which the sweep's prefetches look ahead: the folded one, or the last outer one.
  std::size_t ahead_loop = 0;
  bool asks_for_next_tile = false;  ///< of the same rows, instead
  std::vector<Ref> streams;         ///< loads that lanes read in order, and ask for further on
  std::vector<Ref> segment_starts;  ///< loads of which a later segment's first lines are asked for
  Checks checks_ahead = Checks::silent;

  bool has_chunks = false;
  Number chunk;
  Number is_first_pass;
  Address partials;
  std::vector<Number> partial_strides;  ///< for each outer loop, and then for a chunk
};

}  // namespace ixjit::cpu
