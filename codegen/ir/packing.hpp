#pragma once

// A table whose looked-up rows are strided can first be copied into scratch memory, with its rows
// in the order in which they are read. Each back end says where that pays.

#include <functional>
#include <optional>
#include <vector>

#include "codegen/ir/scatter.hpp"

namespace ixjit {

/// A load's table, as a piece reads it.
struct Table {
  /// A looked-up coordinate, or a loop.
  struct Axis {
    Size extent;
    Number* stride;
  };

  /// The row is the loops from `first_row_loop` inward, which no look-up depends on. A loop that
  /// `shares` the indices of single elements goes in front of those.
  Table(Code& code, Ref load, const std::vector<Size>& extents, std::size_t first_row_loop,
        std::optional<std::size_t> shares = {});

  /// Of the axes from `first` up to `end`.
  Size elements_of(std::size_t first, std::size_t end) const;
  Size elements() const { return elements_of(0, axes.size()); }
  Size bytes() const;
  /// From its lowest byte to its highest, as it lies. Less than `bytes`, if its axes overlap.
  Size span() const;
  Size run() const { return elements_of(first_in_run, axes.size()); }
  /// The runs that the piece reads.
  Size accesses() const;

  std::int64_t element_bytes;
  std::vector<Axis> axes;        ///< in the packed order
  std::size_t first_in_row = 0;  ///< the first of them that is inside every look-up
  std::size_t first_in_run = 0;  ///< and the first of those that lie together as they are
  std::vector<Size> around_row;  ///< the extents of the loops
  bool is_whole = true;          ///< each of its coordinates is an index, which may be any
  bool is_looked_up;
  bool is_sorted;
  bool is_turned;
};

struct PackingPolicy {
  /// Whether a transposition would serve a loop of this extent, in a piece that is alone.
  std::function<bool(Size extent)> may_turn;
  std::function<bool(const Table&)> is_worthwhile;
  std::function<Pointer(Size bytes)> scratch;
};

/// Turns the loads of `move` that gain by it to packed tables, and gives the Move that fills them.
Move pack_tables(Move& move, const PackingPolicy& policy);

/// The same for the rows that a scatter reads, whether they are looked up or not.
Move pack_rows(Bands& bands, const PackingPolicy& policy);

}  // namespace ixjit
