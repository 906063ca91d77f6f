#pragma once

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <string>
#include <string_view>

namespace ixjit::tools {

/// What a made-up operand holds.
struct Fill {
  enum class Kind : std::uint8_t {
    any,             ///< integers from 0 up; small whole floats, whose sums are exact in any order
    uniform,         ///< `uniform:N`: 0 to N-1
    unique,          ///< `unique:N`: the same, with no repeats
    skewed,          ///< `skewed:N`: floor(N·u³) for a uniform u, through a random permutation
    constant,        ///< `constant:N`
    mask,            ///< `true:P`: true with probability P
    offsets,         ///< `offsets:N`: 0, sorted uniform cuts, and N
    skewed_offsets,  ///< `skewed_offsets:N`: of N rows, dealt to segments as `skewed` deals them
    sorted,          ///< as `any`, but ascending
  };

  Kind kind = Kind::any;
  std::int64_t number = 0;
  double probability = 0;
};

/// Reads one of the spellings above, and refuses a fill that `type` cannot hold.
Fill parse_fill(std::string_view text, const TensorType& type);

/// The spelling that `parse_fill` reads; empty for `any`.
std::string spelling_of(const Fill& fill);

/// The greatest value of an integer dtype that fits in 63 bits; 0 for any other dtype.
std::int64_t greatest_integer(DType dtype);

/// A tensor on the runtime's device, with the strides of `type`. Equal seeds give equal data.
Tensor make_tensor(const Runtime& runtime, const TensorType& type, const Fill& fill,
                   std::uint64_t seed);

}  // namespace ixjit::tools
