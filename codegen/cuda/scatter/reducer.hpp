#pragma once

#include <cstdint>
#include <string_view>

#include "codegen/cuda/emit/source.hpp"
#include "codegen/ir/scatter.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cuda {

/// A reduction as an accumulator's type, a start, a combine and a finish.
struct Reducer {
  DType dtype = DType::f32;
  Reduce reduce = Reduce::assign;
  bool include_self = true;

  /// Whether the destination's own value takes part.
  bool reads_destination() const { return include_self && reduce != Reduce::assign; }

  /// f32 for the 16-bit floats, and 128 bits for the exact mean of integers.
  std::string_view type() const;
  std::int64_t bytes() const;

  Text start(Source& source, const Text& element) const;
  Text combine(const Text& earlier, const Text& later) const;
  /// The element that `count` participants give.
  Text finish(Source& source, const Text& accumulated, const Text& count) const;

  void list(Spec& spec) const;

 private:
  bool is_wide() const { return sums_exactly(reduce, dtype); }
  DType computed() const { return accumulator_dtype(reduce, dtype); }
};

}  // namespace ixjit::cuda
