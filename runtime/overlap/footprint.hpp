#pragma once

// Which bytes a strided tensor touches. Whether two such sets meet is a bounded Diophantine
// problem: hard in general, and a few steps for the views that programs really make.

#include <absl/container/inlined_vector.h>
#include <cstdint>
#include <ixjit/tensor.hpp>

namespace ixjit {

/// Runs of `run` bytes, one at each `begin + Σ stride * (0..last)` over the axes.
struct Footprint {
  struct Axis {
    std::uint64_t stride;
    std::uint64_t last;
  };

  using Axes = absl::InlinedVector<Axis, 6>;

  std::int64_t begin = 0;  ///< of its lowest byte, from element zero
  std::uint64_t span = 0;  ///< from there to just past its highest; zero if it is empty
  std::uint64_t run = 0;
  Axes axes;  ///< widest stride first

  std::uintptr_t lowest(const void* element_zero) const {
    return reinterpret_cast<std::uintptr_t>(element_zero) + static_cast<std::uintptr_t>(begin);
  }
};

/// `type` has passed `validate`.
Footprint footprint_of(const TensorType& type);

// Both are exact unless a bounded search runs out, and then say yes.

/// Whether tensors with these addresses share a byte. It allocates nothing.
bool may_overlap(const Footprint& a, const void* a_data, const Footprint& b, const void* b_data);

/// Whether two elements of `type` share a byte.
bool may_overlap_itself(const TensorType& type);

}  // namespace ixjit
