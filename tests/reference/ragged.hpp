#pragma once

// Running sums, segments, and what is in order. Offsets are valid.

#include "tests/reference/selection.hpp"

namespace reference {

/// One element at a time, in the dtype of `x`.
Array cumsum(const Array& x, Int axis, bool include_initial);

/// For each of `rows` rows, its segment or `nowhere`.
Shape segment_ids(const Shape& offsets, Int rows);

/// The rows of `x` along `axis` that `positions` name, which are laid out in `shape`.
Selection rows_at(const Shape& x, Int axis, const Shape& positions, const Shape& shape);

/// The rows of all segments, each cut or filled up to `length` with `nowhere`.
Shape padded_rows(const Shape& offsets, Int length);

/// For each of `rows` rows, where `padded_rows` has it.
Shape unpadded_rows(const Shape& offsets, Int length, Int rows);

/// The stable order of `keys`.
Shape order_of(const Shape& keys);

Array searchsorted(const Array& a, const Array& v, bool is_right);

/// Of `i64`.
Array integers(const Shape& values);

}  // namespace reference
