#pragma once

// What every routine of a scatter is made of: loops that end in a row, taken a tile at a time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/scatter/reducer.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cpu {

/// Code in a box of loops. What it writes is in the code too, as a load of the same place, so
/// Cursors find that address, and prefetches cover it, like any other.
struct Sweep {
  /// Where a routine finds the steps of a loop.
  enum class Extent : std::uint8_t { passed, baked, single, from_box };
  struct Loop {
    Number extent;
    Extent kind = Extent::passed;
  };

  std::vector<Loop> loops;
  std::size_t first_row = 0;  ///< at least one loop is the row's
  Code code;
  Reducer reducer;
  Ref value = no_ref;
  Ref place = no_ref;  ///< the load of what `value` is combined with
  Ref count = no_ref;  ///< the load of how many updates a total holds, if they are counted

  int lanes = 1;         ///< steps of the last loop in a vector
  int tile_vectors = 1;  ///< vectors in a tile

  std::vector<Ref> prefetched = {};  ///< loads
  Number updates_ahead = {};

  /// Adds a load at a stride for each loop, plus multiples of coordinates.
  Ref add_load(DType dtype, Pointer base, std::vector<Number> strides,
               std::vector<Multiple> addends = {});
  /// Adds an outermost loop that nothing depends on yet.
  void add_outer_loop(Loop loop);
  /// Has a task take only its box of each loop that `blocks` cut.
  void divide(std::span<const Blocking> blocks);

  /// Sets `lanes` and `tile_vectors`, once the code is complete. Vectors need `dense`, a load, to
  /// be contiguous along the row.
  void choose_tiles(Ref dense, const CpuTarget& target);
  /// Prefetches the loads that read a run of each row, and move with the `ahead` loops.
  void choose_prefetches(LoopSet ahead, const CpuTarget& target);

  /// Small strides of the last `vector_loops` loops are fixed.
  void describe(Spec& spec, std::size_t vector_loops = 1);
  /// The loops and the code; `action` is what is then done with the value.
  std::string to_string(std::string_view action) const;
};

/// The loops and the code of a scatter, with no `place` yet.
Sweep sweep_of(const Bands& bands);

/// Up to a vector of steps of the last loop.
struct Span {
  Value start;
  int lanes;
};

/// As much of a row as fits in registers.
struct Tile {
  std::vector<Value> outer;  ///< the steps of the row's other loops
  std::vector<Span> spans;   ///< end to end
};

/// The first step of loop `depth` that is this task's, and the end of them.
std::pair<Value, Value> steps_of(RoutineBuilder& b, const Sweep& sweep, std::size_t depth);

/// Emits loop `depth`, over the steps that are this task's.
void emit_loop(RoutineBuilder& b, const Sweep& sweep, std::size_t depth,
               const std::function<void(Value)>& body);

void for_each_tile(RoutineBuilder& b, const Sweep& sweep,
                   const std::function<void(const Tile&)>& body);

/// One row, at one tile of it.
class TileCursor {
 public:
  /// `row` has entered every loop before the row's.
  TileCursor(const Cursor& row, const Tile& tile) : cursor_(row.enter(tile.outer)), tile_(tile) {}

  Value value(Ref ref, Span span) const;
  Value pointer(Ref load, Span span) const;
  /// Writes where a load reads.
  void store(Ref load, Span span, Value values) const;

  /// Asks for the lines that the sweep's prefetched loads read in this tile.
  void prefetch(const Sweep& sweep) const;

 private:
  Cursor cursor_;
  const Tile& tile_;
};

}  // namespace ixjit::cpu
