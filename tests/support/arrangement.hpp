#pragma once

// Where a trial's tensors lie in memory.

#include <ixjit/tensor.hpp>

#include "tests/support/random.hpp"
#include "tests/support/trial.hpp"

namespace support {

using Bytes = std::vector<unsigned char>;

/// One tensor inside a block of memory.
struct Placement {
  DType dtype;
  Shape shape;
  Shape strides;
  std::size_t block = 0;
  Int offset = 0;  ///< of element zero, in bytes

  ixjit::TensorType type() const { return {dtype, shape, strides}; }
  Array load(const Bytes& image) const;
  void store(const Array& value, Bytes& image) const;
};

/// Blocks of whole pages, and the tensors in them. Each tensor lies against one end of its block.
struct Arrangement {
  std::vector<Int> block_bytes;
  std::vector<Placement> inputs;
  std::vector<Placement> outputs;  ///< none: the call allocates its results

  /// The input that the first output is, element for element.
  std::optional<std::size_t> in_place = {};
};

Placement row_major(const Array& value);

/// Row-major operands, and results that the call allocates.
Arrangement arrange_plainly(const Trial& trial);

/// Any strides and addresses, with outputs that may be inputs, overlap them or interleave.
Arrangement arrange_randomly(const Trial& trial, Random& random);

/// The `ixjit explain` command for these layouts, then a line on where each tensor lies.
std::string describe(const Trial& trial, const Arrangement& arrangement);

}  // namespace support
