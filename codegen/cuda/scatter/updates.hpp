#pragma once

// A Scatter as its schedules see it: numbered updates, each of a row of columns.

#include <cstdint>
#include <vector>

#include "codegen/cuda/emit/box.hpp"
#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/emit/routine.hpp"
#include "codegen/cuda/scatter/reducer.hpp"

namespace ixjit::cuda {

/// Two updates meet in all their columns or in none, so indices are handled once a row.
struct Updates {
  Code code;                          ///< over the loops of `rows`, then those of `columns`
  std::vector<std::int64_t> rows;     ///< at least one
  std::vector<std::int64_t> columns;  ///< free loops that no index depends on
  std::size_t outer_columns = 0;      ///< the first ones, which step further than an index does
  Ref value = no_ref;
  Ref guard = no_ref;
  Ref place = no_ref;
  Ref key = no_ref;  ///< equal for updates that meet, and in 0..keys-1
  std::int64_t keys = 1;
  Reducer reducer;

  explicit Updates(const Scatter& scatter);

  std::int64_t count() const { return Box(rows).steps(); }
  std::int64_t row_length() const;

  /// Whether a key or an update's number may need more than 32 bits.
  bool wide() const;

  /// Whether finding the keys runs every check.
  bool keys_check_everything() const;
};

/// The part of a kernel that finds each update's key, a thread an update.
struct KeyFinder {
  Box rows;
  Routine routine;
  Ref key;
  Ref guard;
  Number no_key;  ///< of an update that is skipped: one past the greatest

  KeyFinder(const Updates& updates, const Alignments& alignments);

  Text emit(Source& source, const Text& update) const;
  void list(Spec& spec);
};

/// The part of a kernel that moves rows: a thread for each run of columns of each item, where an
/// item is an update or stands for some. Outer columns go outside the items, so that a warp stays
/// in one stretch of the destination.
struct RowMover {
  struct Thread {
    Text column;  ///< in row-major order over the columns
    Text item;
    Coordinates columns;
  };

  Box rows;
  Box work;
  std::size_t item_depth;  ///< in `work`
  Routine routine;
  Ref value;
  Ref guard;
  Ref place;
  Ref key;
  Reducer reducer;

  /// A thread takes up to `word` bytes of a row.
  RowMover(const Updates& updates, std::int64_t items, std::int64_t word,
           const Alignments& alignments);

  std::int64_t lanes() const { return routine.tile.back(); }
  Launch launch(std::string schedule) const;

  Thread thread_at(Source& source, const Text& step) const;
  /// The one that runs. Those past the last step exit.
  Thread find_thread(Source& source) const;
  Evaluation evaluate(Source& source, const Text& update, const Thread& thread) const;

  void list(Spec& spec);
};

// The schedules.

/// No two updates meet, so each is applied where it stands.
void schedule_direct(const Updates& updates, Launches& launches);
/// Each key's last update is found through a hash table, and it alone is written.
void schedule_last_writer(const Updates& updates, Launches& launches);
/// For reductions whose order does not show, or need not be repeatable.
void schedule_atomic(const Updates& updates, Launches& launches);
/// Sorts the updates by key, then reduces each group. It serves any scatter.
void schedule_grouped(const Updates& updates, Launches& launches);

}  // namespace ixjit::cuda
