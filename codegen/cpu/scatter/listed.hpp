#pragma once

// Scatters into a large destination, by way of a listing of the updates: which row each hits.

#include "codegen/cpu/scatter/sort.hpp"
#include "codegen/cpu/scatter/sweep.hpp"

namespace ixjit::cpu {

/// Loop 0 of its sweep is the key, and the others up to the row are found from an update's number.
/// The coordinates and the guard are not in its code: the keys say all that they did.
class ListedRoutine final : public Routine {
 public:
  void describe(Spec& spec) override;
  void emit(RoutineBuilder& b) const override;
  std::vector<std::string_view> techniques() const override;
  std::string to_string() const override;

  Sweep sweep;
  /// Loads of one element an update, such as an index. A prefetch of a row may need them, so they
  /// are themselves prefetched twice as far ahead.
  std::vector<Ref> looked_up;
  /// A task takes one piece of the grouped listing, and totals each group that starts there, in
  /// registers. However long a group is, tasks share it: in a first run, each totals only the head
  /// of its piece, which continues an earlier group. If not, a task applies one bucket's updates in
  /// place, in their order.
  bool is_grouped = false;
  DType word = DType::u32;
  Address entries;
  Number updates;
  Number piece;  ///< entries in a piece, or in a chunk

  /// For buckets, `Dealt::starts`. For groups, an i64 for each piece: where its head ends.
  Address bounds;
  Number buckets;

  Number skipped_key;
  Number is_first_run;
  Ref head = no_ref;  ///< the load of the first piece's head total; the next is `head_bytes` on
  Number head_bytes;
};

/// For a reduction that runs in place. Each task owns some runs of the destination.
void schedule_buckets(const Bands& bands, Kernel& kernel);

/// For any scatter at all.
void schedule_groups(const Bands& bands, Kernel& kernel);

}  // namespace ixjit::cpu
