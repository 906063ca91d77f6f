#pragma once

// The parts that a scatter's kernels are made of. Updates are numbered, and each has columns: the
// steps of the row, and of the batches that no index depends on. Two updates meet in all their
// columns or in none, so indices are handled once for them all.

#include <cstdint>

#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/emit/primitives.hpp"
#include "codegen/ir/scatter.hpp"
#include "codegen/terms/reductions.hpp"

namespace ixjit::cuda {

Extents extents_of(const Scatter& scatter, LoopSet loops = loops_from(0));

/// How updates are numbered, and keyed: equal keys mean that they meet.
struct Numbering {
  LoopSet loops = 0;    ///< those that are ordered, and those that an index depends on
  LoopSet columns = 0;  ///< the others. Neither has a loop fixed at one step
  Box updates;
  Size column_count = 1;
  Instruction key;        ///< a sum over the scatter's code, for each kernel to append
  Number keys;            ///< all are below this, which itself marks an update that is skipped
  Size keys_a_batch = 1;  ///< those of one batch are consecutive
  bool wide;              ///< a key or an update's number may need more than 32 bits

  Numbering(const Bands& bands, Narrowing& narrowing);

  /// The step of every loop. With no `at_columns`, that of the first column.
  Coordinates origin(Source& source, const Text& update, const Coordinates& at_columns = {}) const;

  void describe(Spec& spec);
};

/// Finds an update's key, and checks every index that is the same in all its columns.
struct KeyFinder {
  Numbering numbering;
  Tile tile;
  Ref key;
  Ref guard;

  KeyFinder(const Bands& bands, Premises& premises);

  Text emit(Source& source, const Text& update) const;
  void describe(Spec& spec);
};

/// Moves rows: a thread for each run of columns of each item, where an item is an update or stands
/// for some. Batches go outside the items, so that a warp stays in one stretch of the destination.
struct RowMover {
  struct Thread {
    Text column;  ///< in row-major order over the columns
    Text item;
    Coordinates columns;
  };

  Numbering numbering;
  std::size_t item_depth = 0;  ///< in `work`
  Box work;
  Tile tile;
  Ref value;
  Ref guard;
  Ref place;
  Ref key;
  Reducer reducer;

  /// A thread takes up to `word` bytes of a row. The items are the updates.
  RowMover(const Bands& bands, std::int64_t word, Premises& premises);

  /// The same code, over fewer items.
  RowMover over(Size items) const;

  std::int64_t lanes() const { return tile.steps.back(); }
  Launch launch(std::string schedule) const;

  Thread thread_at(Source& source, const Text& step) const;
  /// The one that runs. Those past the last step exit.
  Thread find_thread(Source& source) const;
  Evaluation evaluation_at(Source& source, const Text& update, const Thread& thread) const;

  void describe(Spec& spec);
};

// The schedules.

/// No two updates meet, so each is applied where it stands.
void schedule_direct(const Bands& bands, Launches& launches);
/// Each key's last update is found through a hash table, and it alone is written.
void schedule_last_writer(const Bands& bands, const KeyFinder& finder, Launches& launches);
/// For reductions whose order does not show, or need not be repeatable.
void schedule_atomic(const Bands& bands, Launches& launches);
/// Likewise, for sums of float rows that are too long for a warp to hold several.
void schedule_atomic_rows(const Bands& bands, Launches& launches);
/// Repeatable float sums, through copies of a small destination in shared memory.
bool suits_slabs(const Bands& bands);
void schedule_slabs(const Bands& bands, Launches& launches);
/// Sorts the updates by key, then reduces each group. It serves any scatter.
void schedule_groups(const Bands& bands, const KeyFinder& finder, Launches& launches);

}  // namespace ixjit::cuda
