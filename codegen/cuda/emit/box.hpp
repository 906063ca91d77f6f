#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/cuda/emit/narrowing.hpp"
#include "codegen/cuda/emit/source.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cuda {

/// One variable a loop, outermost first.
using Coordinates = std::vector<Text>;

/// One a loop, outermost first.
using Extents = std::vector<Size>;

/// A value error if they cannot be counted in 63 bits.
Size steps_in(std::span<const Size> extents);

/// Loops whose steps are numbered in row-major order, so that a thread can find its own.
class Box {
 public:
  Box() = default;
  Box(std::span<const Size> extents, Narrowing& narrowing);

  /// The same with a lesser extent at `depth`, for the same code.
  Box shrunk(std::size_t depth, Size extent) const;

  std::size_t rank() const { return inner_.size() + 1; }
  const Number& steps() const { return steps_; }

  /// The unsigned type that numbers the steps, with room to round up to whole blocks.
  std::string_view step_type() const { return wide_ ? "u64" : "u32"; }
  bool wide() const { return wide_; }

  /// Divides by constants, or multiplies by the reciprocals of extents that are passed.
  Coordinates coordinates(Source& source, const Text& step) const;

  /// The number of a step in the box that lacks the loop at `depth`.
  Text step_without(std::size_t depth, const Coordinates& at) const;

  /// The extent at `passed_depth` is never baked, as the outermost is not.
  void describe(Spec& spec, std::size_t passed_depth = 0);

  /// Such as "96x224x224".
  std::string to_string() const;

 private:
  struct Inner {
    Number extent;
    Number reciprocal;
  };

  Box(Extents extents, bool wide);

  Extents extents_ = {1};  ///< no emitter reads them
  std::vector<Inner> inner_;
  Number steps_ = 1;
  bool wide_ = false;
};

}  // namespace ixjit::cuda
