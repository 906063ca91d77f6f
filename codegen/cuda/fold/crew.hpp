#pragma once

// What the kernels of a Fold are made of. A *crew* is the threads that make one line of totals: a
// warp whose lanes take neighbouring steps, or one thread with a word of a row.

#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/ir/reducer.hpp"

namespace ixjit::cuda {

inline constexpr std::int64_t warp_threads = 32;

struct Crew {
  /// `leading` are the extents that number crews, in place of the segments' loop or before the
  /// free loops.
  Crew(const Fold& fold, const Extents& leading, Premises& premises);

  std::int64_t columns() const {
    return tile.steps.size() < 2 ? 1 : tile.steps[tile.steps.size() - 2];
  }
  bool has_segments() const { return begin != no_ref; }
  std::string_view total_type() const { return type_of(reducer.total_dtype()); }

  Launch launch(std::string schedule) const;
  void describe(Spec& spec);

  /// Declares `crew`, `lane` and `steps`, and gives the crew's coordinates. Those past the last
  /// exit.
  Coordinates find(Source& source) const;

  /// The first row of a segment, and the end of its rows.
  std::pair<Text, Text> bounds_of(Source& source, const Text& segment) const;
  /// The first segment that ends past a row. The last, if none does.
  Text segment_at(Source& source, const Text& row) const;

  /// The totals of single values: for each of `folded_steps` in turn, each column.
  std::vector<Text> values_at(Source& source, const Coordinates& free,
                              const std::vector<Text>& folded_steps) const;
  Text combined(Source& source, const Text& earlier, const Text& later) const;
  /// Gives each lane the total of all.
  void merge_lanes(Source& source, const Text& total) const;

  /// Finishes and stores the elements of each column.
  void write(Source& source, Coordinates free, const Text& step, std::vector<Text> elements) const;

  std::int64_t threads = 1;
  Box crews;
  Number steps;
  Number segments;
  Reducer reducer;

  Tile tile;
  Ref value;
  Ref begin;
  Ref end;
  Ref if_empty;
  bool has_initial;

  Tile finish;
  Ref result;
  Ref place;
};

}  // namespace ixjit::cuda
