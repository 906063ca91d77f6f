#pragma once

#include <cstddef>
#include <vector>

#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

/// A range of the steps of several loops, counted in row-major order, as seen from inside the first
/// few of them. Where a chunk ends then does not depend on which loops were merged.
class Chunk {
 public:
  /// The `index`th of those with `size` steps. It is not empty.
  Chunk(RoutineBuilder& b, const std::vector<Number>& extents, Value index, Value size);

  bool has_next_loop() const { return depth_ < extents_.size(); }

  /// The chunk's steps of the next loop.
  Value begin() const;
  Value end() const;

  /// At that step of the next loop, if there is one.
  Chunk enter(Value step) const;

  /// Of the steps so far, in row-major order.
  Value number() const { return number_; }

 private:
  std::vector<Value> extents_;
  std::vector<Value> first_;
  std::vector<Value> last_;
  std::size_t depth_ = 0;
  Value number_;
  Value is_first_;
  Value is_last_;
};

}  // namespace ixjit::cpu
