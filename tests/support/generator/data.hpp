#pragma once

// Random dtypes, shapes and elements.

#include "tests/reference/selection.hpp"
#include "tests/support/random.hpp"
#include "tests/support/trial.hpp"

namespace support {

using reference::Mode;

/// What the elements of an array are like.
enum class Flavour : std::uint8_t {
  wild,       ///< any bits, and many extremes, NaNs and rounding ties
  whole,      ///< small whole numbers, whose sums are exact in any order
  positive,   ///< 1 to 4, whose sums cannot cancel
  factors,    ///< mostly 1 and -1, so that long products are exact
  ties,       ///< very few distinct values, with a NaN or an infinity here and there
  fractions,  ///< near 1, with every bit in use, so that each grouping rounds differently
};

DType draw_dtype(Random& random);
DType draw_integer_dtype(Random& random);

/// A few elements, or rows and matrices on both sides of every vector and tile width.
Shape draw_shape(Random& random, DType dtype);

/// The same, grown until it is worth several threads.
Shape draw_large_shape(Random& random, DType dtype);

/// Some arrays are constant along an axis, so that they can be given a zero stride.
Array draw_array(Random& source, DType dtype, const Shape& shape, Flavour flavour);

/// Indices that `mode` accepts for an axis of `extent`: spread out, distinct, in runs or piled up.
Array draw_indices(Random& source, const Shape& shape, Int extent, Mode mode);

Array draw_mask(Random& source, const Shape& shape);

}  // namespace support
