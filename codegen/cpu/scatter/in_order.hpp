#pragma once

// Updates taken as they come, and applied to the destination or to totals that stand for it.

#include <optional>

#include "codegen/cpu/scatter/owners.hpp"
#include "codegen/cpu/scatter/totals.hpp"

namespace ixjit::cpu {

class InOrderRoutine final : public Routine {
 public:
  void describe(Spec& spec) override;
  void emit(RoutineBuilder& b) const override;
  std::vector<std::string_view> techniques() const override;
  std::string to_string() const override;

  /// Loop 0 chooses a task's slab of totals, which is the sweep's `place`.
  struct Slabs {
    Slab slab;
    /// Of these loops, taken as one, each slab takes `chunk` steps.
    std::size_t first_chunked = 0;
    std::size_t end_chunked = 0;
    Number chunk;
    /// Steps of those loops may take slabs in turn, so that none waits for the one before.
    int ways = 1;
    std::size_t cleared_at = 1;  ///< the loop that each visit to a slab starts with

    /// Ends each visit. Without it, the slabs are left for a MergeRoutine.
    std::optional<Sweep> merge;
  };

  Sweep sweep;

  /// Updates of short rows are worked out in groups of this many, and then applied one by one. Few
  /// loads of an index then have to wait behind a store.
  int updates_at_once = 1;
  bool is_one_group = false;  ///< their loop has just that many

  /// A load that runs through memory, which each group prefetches some way ahead.
  struct Stream {
    Ref load;
    std::int64_t pace;  ///< bytes an update
    Number ahead;
  };
  std::vector<Stream> streams;

  /// A batch's part of the destination is hit in no order. So each update prefetches the same place
  /// in the next batch, which is this far on.
  std::optional<Number> next_batch;

  Ref guard = no_ref;
  bool discards = false;  ///< a group applies what the guard refuses to a bin, and so has no branch
  Checks checks = Checks::reported;
  std::optional<Slabs> slabs;
  std::optional<Owners> owners;
};

void schedule_in_place(const Bands& bands, Kernel& kernel);

/// In place, with a task for each thread.
void schedule_owned_runs(const Bands& bands, const Owners& owners, Kernel& kernel);

/// Each of `copies` chunks of the updates has its own totals, and those are merged in order.
/// The destination may be displaced by the bytes that an earlier phase has left in an i64.
void schedule_private_copies(const Bands& bands, Size copies, Kernel& kernel,
                             std::optional<Pointer> displacement = {});

/// Each batch in turn is totalled, and written out while its totals are still in cache.
void schedule_batch_totals(const Bands& bands, Kernel& kernel);

}  // namespace ixjit::cpu
