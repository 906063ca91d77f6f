#pragma once

// The reference says what each operation means, one element at a time, on row-major arrays.
// It takes the names of the dtypes from the library, and nothing else.

#include <cstdint>
#include <functional>
#include <ixjit/dtype.hpp>
#include <vector>

namespace reference {

using ixjit::DType;
using Int = std::int64_t;
using Shape = std::vector<Int>;

/// Holds any integer element, and any sum of them.
__extension__ using Wide = __int128;

/// Holds any element exactly: a `long double` has at least 64 bits of precision.
struct Number {
  long double real = 0;
  long double imaginary = 0;
};

enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex, opaque };

Kind kind_of(DType dtype);
Int bytes_of(DType dtype);
bool is_integer(DType dtype);
bool is_inexact(DType dtype);
bool is_half(DType dtype);
Wide lowest(DType integer);
Wide highest(DType integer);

Int rank_of(const Shape& shape);
Int count_of(const Shape& shape);

/// Calls `visit` with each element's coordinates, in row-major order.
void for_each_element(const Shape& shape, const std::function<void(const Shape&)>& visit);

/// The row-major position of an element.
Int position_of(const Shape& shape, const Shape& coordinates);
Shape coordinates_of(const Shape& shape, Int position);

/// Python's `//` and `%`.
Wide floor_quotient(Wide a, Wide b);
Wide floor_remainder(Wide a, Wide b);

struct Array {
  DType dtype = DType::f32;
  Shape shape;
  std::vector<unsigned char> bytes;

  Array() = default;

  /// Zeros.
  Array(DType element, Shape extents);

  Int rank() const { return rank_of(shape); }
  Int size() const { return count_of(shape); }
  unsigned char* element(Int position) { return bytes.data() + position * bytes_of(dtype); }
  const unsigned char* element(Int position) const {
    return bytes.data() + position * bytes_of(dtype);
  }

  Number at(Int position) const;
  Wide integer_at(Int position) const;

  /// Converts as `astype` converts a float: to the nearest even, or truncated and saturated.
  void set(Int position, Number number);

  /// Converts as `astype` converts an integer: it wraps.
  void set_integer(Int position, Wide integer);

  void copy_element(Int position, const Array& source, Int source_position);
};

Array scalar(DType dtype, Number number);

}  // namespace reference
