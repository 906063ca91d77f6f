#include "tests/reference/array.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

namespace reference {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

/// A 16-bit float: a sign, an exponent, then `fraction_bits`.
struct HalfFormat {
  int fraction_bits;

  int top_exponent() const { return (1 << (15 - fraction_bits)) - 1; }
  int bias() const { return top_exponent() / 2; }

  long double decode(std::uint16_t bits) const {
    const int exponent = (bits & 0x7fff) >> fraction_bits;
    const int one = 1 << fraction_bits;
    const int fraction = bits % one;
    double magnitude = fraction == 0 ? INFINITY : NAN;
    if (exponent < top_exponent()) {
      magnitude = std::ldexp(exponent == 0 ? fraction : one + fraction,
                             std::max(exponent, 1) - bias() - fraction_bits);
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }

  std::uint16_t encode(long double number) const {
    const int infinity = top_exponent() << fraction_bits;
    int bits = infinity;
    if (std::isnan(number)) {
      bits = 0x7fff;
    } else if (number == 0) {
      bits = 0;
    } else if (std::isfinite(number)) {
      // Counts whole units in the last place. One that rounds up carries into the exponent.
      const int exponent = std::max(std::ilogb(number), 1 - bias());
      const auto units = std::lrint(std::ldexp(std::fabs(number), fraction_bits - exponent));
      bits = std::min(((exponent + bias() - 1) << fraction_bits) + int(units), infinity);
    }
    return std::uint16_t(bits | (std::signbit(number) ? 0x8000 : 0));
  }
};

HalfFormat format_of(DType half) { return {half == DType::f16 ? 10 : 7}; }

template <class T>
T read_as(const unsigned char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void write_as(unsigned char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

}  // namespace

Kind kind_of(DType dtype) {
  using enum DType;
  if (dtype == boolean) return Kind::boolean;
  if (dtype == i8 || dtype == i16 || dtype == i32 || dtype == i64) return Kind::signed_integer;
  if (dtype == u8 || dtype == u16 || dtype == u32 || dtype == u64) return Kind::unsigned_integer;
  if (dtype == f16 || dtype == bf16 || dtype == f32 || dtype == f64) return Kind::real;
  return dtype == c64 || dtype == c128 ? Kind::complex : Kind::opaque;
}

Int bytes_of(DType dtype) {
  using enum DType;
  if (dtype == i16 || dtype == u16 || dtype == f16 || dtype == bf16) return 2;
  if (dtype == i32 || dtype == u32 || dtype == f32) return 4;
  if (dtype == i64 || dtype == u64 || dtype == f64 || dtype == c64) return 8;
  return dtype == c128 ? 16 : 1;
}

bool is_integer(DType dtype) {
  return kind_of(dtype) == Kind::signed_integer || kind_of(dtype) == Kind::unsigned_integer;
}

bool is_inexact(DType dtype) {
  return kind_of(dtype) == Kind::real || kind_of(dtype) == Kind::complex;
}

bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

Wide lowest(DType integer) {
  return kind_of(integer) == Kind::signed_integer ? -(Wide{1} << (8 * bytes_of(integer) - 1)) : 0;
}

Wide highest(DType integer) { return lowest(integer) + (Wide{1} << (8 * bytes_of(integer))) - 1; }

Int rank_of(const Shape& shape) { return Int(shape.size()); }

Int count_of(const Shape& shape) {
  Int count = 1;
  for (const Int extent : shape) count *= extent;
  return count;
}

void for_each_element(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape coordinates(shape.size(), 0);
  for (Int left = count_of(shape); left > 0; --left) {
    visit(coordinates);
    for (Int axis = rank_of(shape) - 1; axis >= 0; --axis) {
      if (++coordinates[axis] < shape[axis]) break;
      coordinates[axis] = 0;
    }
  }
}

Int position_of(const Shape& shape, const Shape& coordinates) {
  Int position = 0;
  for (Int axis = 0; axis < rank_of(shape); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape[axis]) {
      throw std::logic_error("the reference stepped outside an array");
    }
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

Shape coordinates_of(const Shape& shape, Int position) {
  Shape coordinates(shape.size());
  for (Int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Wide floor_remainder(Wide a, Wide b) { return a - floor_quotient(a, b) * b; }

Array::Array(DType element, Shape extents)
    : dtype(element), shape(std::move(extents)), bytes(size() * bytes_of(dtype)) {}

Number Array::at(Int position) const {
  const unsigned char* stored = element(position);
  if (is_half(dtype)) return {format_of(dtype).decode(read_as<std::uint16_t>(stored))};
  if (dtype == DType::f32) return {read_as<float>(stored)};
  if (dtype == DType::f64) return {read_as<double>(stored)};
  if (dtype == DType::c64) return {read_as<float>(stored), read_as<float>(stored + 4)};
  if (dtype == DType::c128) return {read_as<double>(stored), read_as<double>(stored + 8)};
  return {static_cast<long double>(integer_at(position))};
}

Wide Array::integer_at(Int position) const {
  if (dtype == DType::boolean) return *element(position) != 0 ? 1 : 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, element(position), bytes_of(dtype));
  return bits > highest(dtype) ? bits + 2 * lowest(dtype) : bits;
}

void Array::set(Int position, Number number) {
  unsigned char* stored = element(position);
  if (dtype == DType::boolean) {
    *stored = number.real != 0 || number.imaginary != 0 ? 1 : 0;
  } else if (!is_inexact(dtype)) {
    const auto within = std::clamp<long double>(number.real, lowest(dtype), highest(dtype));
    set_integer(position, std::isnan(number.real) ? 0 : Wide(within));
  } else if (is_half(dtype)) {
    write_as(stored, format_of(dtype).encode(number.real));
  } else if (dtype == DType::f32 || dtype == DType::c64) {
    write_as(stored, float(number.real));
    if (dtype == DType::c64) write_as(stored + 4, float(number.imaginary));
  } else {
    write_as(stored, double(number.real));
    if (dtype == DType::c128) write_as(stored + 8, double(number.imaginary));
  }
}

void Array::set_integer(Int position, Wide integer) {
  if (is_integer(dtype)) {
    std::memcpy(element(position), &integer, bytes_of(dtype));
  } else {
    set(position, {static_cast<long double>(integer)});
  }
}

void Array::copy_element(Int position, const Array& source, Int source_position) {
  std::memcpy(element(position), source.element(source_position), bytes_of(dtype));
}

Array scalar(DType dtype, Number number) {
  Array array(dtype, {});
  array.set(0, number);
  return array;
}

}  // namespace reference
