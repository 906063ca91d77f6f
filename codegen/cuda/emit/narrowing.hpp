#pragma once

// What is computed in 32 bits. A GPU takes two or three instructions for each on 64.

#include <span>
#include <vector>

#include "codegen/ir/transfer.hpp"
#include "sizes/envelope.hpp"

namespace ixjit::cuda {

/// Says which numbers fit in 32 bits. Those that vary are taken to fit all together or not at all,
/// so that a whole plan needs one guard.
class Narrowing {
 public:
  explicit Narrowing(bool is_hopeful) : is_hopeful_(is_hopeful) {}

  /// Whether it is below 2^31. It leaves no guard.
  bool fits(Size size);

  /// Whether `fits` was right, under that one guard.
  bool holds() const;

 private:
  bool is_hopeful_;
  Envelope hoped_;
};

/// By instruction, whether it is a coordinate that 32 bits can compute over loops of `extents`.
std::vector<bool> narrow_coordinates(const Code& code, std::span<const Size> extents,
                                     Narrowing& narrowing);

}  // namespace ixjit::cuda
