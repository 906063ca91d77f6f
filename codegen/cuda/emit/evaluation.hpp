#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/cuda/emit/box.hpp"
#include "codegen/cuda/emit/source.hpp"
#include "codegen/cuda/emit/tile.hpp"
#include "codegen/ir/analysis.hpp"

namespace ixjit::cuda {

/// Emits a Tile for a tile at each of some origins. An instruction is emitted for all their
/// steps before the next one is, so that all its loads are in flight together.
class Evaluation {
 public:
  struct Write {
    Ref place;
    std::vector<Text> values;  ///< in the order of `values_for`
  };

  /// An origin has a coordinate for each loop that threads share; other loops start at 0.
  Evaluation(Source& source, const Tile& tile, std::vector<Coordinates> origins);

  /// The value at each origin and, within it, at each step of the tile in row-major order.
  std::vector<Text> values(Ref ref) { return values_over(ref, ~LoopSet{0}); }

  /// The same, over only the loops that `place` lies in.
  std::vector<Text> values_for(Ref place, Ref ref) {
    return values_over(ref, dependencies_[place]);
  }

  /// The value at the first step of the first origin.
  Text value(Ref ref) { return values_over(ref, 0).front(); }

  /// Takes those as given, for a load that depends on every loop of the tile.
  void supply(Ref load, std::vector<Text> values) { values_[load] = std::move(values); }

  /// A `char*` to the element of a load or place, likewise.
  Text address(Ref place);

  /// Stores, merging neighbours into words.
  void store(std::span<const Write> writes);
  void store(Ref place, std::vector<Text> values);

 private:
  struct Point {
    std::size_t origin;
    std::vector<std::int64_t> steps;
  };
  struct Location {
    Text base;
    std::int64_t offset;
  };

  std::vector<Point> points_over(LoopSet loops) const;
  std::vector<Text> values_over(Ref ref, LoopSet loops);
  void evaluate(Ref ref);
  void evaluate_operands(Ref ref);
  const Text& at(Ref ref, const Point& point) const;

  Text compute(Ref ref, const Point& point);
  Text sum(Ref ref, const Point& point) const;
  Text load(Ref ref, const Point& point);
  Location locate(Ref ref, Point point);

  Source& source_;
  const Tile& tile_;
  const Code& code_;
  std::vector<Coordinates> origins_;
  std::vector<LoopSet> dependencies_;
  std::vector<std::vector<Text>> values_;  ///< by instruction, over the loops that it depends on
};

}  // namespace ixjit::cuda
