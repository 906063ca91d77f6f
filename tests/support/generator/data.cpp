#include "tests/support/generator/data.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace support {
namespace {

using reference::bytes_of;
using reference::count_of;
using reference::highest;
using reference::lowest;
using reference::Wide;

/// Work is split between threads from a few hundred KiB.
constexpr Int large_bytes = 300 << 10;

Int draw_row(Random& random, DType dtype) {
  const Int element = bytes_of(dtype);
  if (random.one_in(3)) return random.between(1, 9);
  if (random.one_in(2)) return random.between(1, 300 / element + 1);
  const Int vectors = random.pick({16, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 4096});
  return std::max<Int>(vectors / element + random.between(-1, 1), 1);
}

Int draw_side(Random& random) {
  if (random.one_in(3)) return random.between(2, 18);
  if (random.one_in(2)) return random.between(2, 300);
  const Int tile = random.pick({8, 16, 32, 64, 128, 256});
  return tile + random.between(-1, 1);
}

/// A value at which some conversion or division changes its behaviour.
long double draw_edge(Random& random) {
  const long double sign = random.pick({1, -1});
  if (random.one_in(3)) {
    return sign * random.pick<long double>({0, 0, INFINITY, NAN, 0.5, 1.5, 65504, 65520, 0x1p-24,
                                            0x1p-25, 0x1p-133, 0x1p-149, 0x1.ffp127});
  }
  const long double power =
      std::ldexp(1.0L, random.pick({0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64}));
  if (random.one_in(2)) return sign * (power + random.between(-2, 1));
  // Halfway between two floats of some precision, or so near it that rounding twice goes wrong.
  const int precision = random.pick({8, 11, 24, 53});
  const long double tie = 1 + std::ldexp(random.pick<long double>({1, 3}), -precision);
  return sign * power * (tie + random.between(-1, 1) * 0x1p-40L);
}

long double draw_number(Random& random, Flavour flavour) {
  switch (flavour) {
    case Flavour::wild:
      return random.one_in(2) ? draw_edge(random) : random.between(-2000, 2000) / 100.0L;
    case Flavour::whole:
      return random.between(-40, 40);
    case Flavour::positive:
      return random.between(1, 4);
    case Flavour::factors:
      return random.one_in(12) ? random.pick({0, 2, 2, -3}) : random.pick({1, -1});
    case Flavour::ties:
      return random.one_in(40) ? random.pick({NAN, INFINITY, -INFINITY}) : random.between(-2, 2);
    case Flavour::fractions:
      break;
  }
  return 1 + random.between(-(1 << 30), 1 << 30) * 0x1p-33L;
}

void draw_element(Random& random, Array& array, Int k, Flavour flavour) {
  const reference::Kind kind = reference::kind_of(array.dtype);
  if (kind == reference::Kind::boolean) {
    *array.element(k) = random.one_in(2) ? 0 : random.pick({1, 1, 1, 2, 128, 255});
  } else if (kind == reference::Kind::opaque || (flavour == Flavour::wild && !random.one_in(3))) {
    const std::uint64_t bits[] = {random.bits(), random.bits()};
    std::memcpy(array.element(k), bits, bytes_of(array.dtype));
  } else {
    const bool has_imaginary =
        kind == reference::Kind::complex && (flavour != Flavour::factors || random.one_in(12));
    array.set(k, {draw_number(random, flavour), has_imaginary ? draw_number(random, flavour) : 0});
  }
}

/// Now and then draws one slice of an axis, and repeats it along the rest.
Array maybe_repeated(Random& random, const Shape& shape,
                     const std::function<Array(const Shape&)>& draw) {
  if (shape.empty() || !random.one_in(10)) return draw(shape);
  Shape slice = shape;
  slice[random.below(std::ssize(shape))] = 1;
  return gather(draw(slice), reference::broadcast_to(slice, shape));
}

std::vector<Wide> draw_valid_indices(Random& random, Int count, Int extent) {
  enum class Pattern : std::uint8_t { spread, distinct, runs, piled };
  const auto pattern = Pattern(random.below(4));
  const Shape order = random.permutation(pattern == Pattern::distinct ? extent : 0);
  const Int hot = random.below(extent);
  std::vector<Wide> indices;
  for (Int k = 0; k < count; ++k) {
    Wide index = random.below(extent);
    if (pattern == Pattern::distinct) index = order[k % extent];
    if (pattern == Pattern::piled && !random.one_in(5)) index = (hot + random.below(2)) % extent;
    if (pattern == Pattern::runs && k > 0 && !random.one_in(20)) {
      index = (indices.back() + random.below(2)) % extent;
    }
    indices.push_back(index);
  }
  return indices;
}

}  // namespace

DType draw_dtype(Random& random) {
  if (random.one_in(3)) return random.pick({DType::f32, DType::f32, DType::u8, DType::f16});
  return DType(random.between(0, Int(DType::f8e5m2)));
}

DType draw_integer_dtype(Random& random) {
  using enum DType;
  return random.pick({i64, i64, i64, i32, i32, i16, i8, u64, u32, u16, u8});
}

Shape draw_shape(Random& random, DType dtype) {
  Shape shape;
  if (random.one_in(4)) {
    for (Int axis = random.between(0, 6); axis > 0; --axis) {
      shape.push_back(random.one_in(16) ? 0 : random.between(1, 6));
    }
    return shape;
  }
  shape = {draw_side(random)};
  shape.push_back(random.one_in(3) ? draw_side(random) : draw_row(random, dtype));
  if (count_of(shape) > 20'000 && !random.one_in(4)) shape[0] = random.between(2, 18);
  if (random.one_in(8)) shape = {count_of(shape)};
  while (count_of(shape) < 4'000 && shape.size() < 5 && random.one_in(2)) {
    const Int extent = random.between(1, 5);
    shape.insert(shape.begin() + random.between(0, std::ssize(shape)), extent);
  }
  return shape;
}

Shape draw_large_shape(Random& random, DType dtype) {
  Shape shape;
  while (shape.empty() || count_of(shape) == 0) shape = draw_shape(random, dtype);
  const Int bytes = random.between(large_bytes, 3 * large_bytes);
  const Int axis = random.one_in(2) ? 0 : random.below(std::ssize(shape));
  shape[axis] += bytes / bytes_of(dtype) / (count_of(shape) / shape[axis]);
  return shape;
}

Array draw_array(Random& source, DType dtype, const Shape& shape, Flavour flavour) {
  Random random = source.fork();
  return maybe_repeated(random, shape, [&](const Shape& drawn) {
    Array array(dtype, drawn);
    for (Int k = 0, count = array.size(); k < count; ++k) draw_element(random, array, k, flavour);
    return array;
  });
}

Array draw_indices(Random& source, const Shape& shape, Int extent, Mode mode) {
  Random random = source.fork();
  const DType dtype = draw_integer_dtype(random);
  const bool varied = random.one_in(2);
  return maybe_repeated(random, shape, [&](const Shape& drawn) {
    Array array(dtype, drawn);
    Int k = 0;
    for (Wide index : draw_valid_indices(random, array.size(), std::max<Int>(extent, 1))) {
      if (varied && random.one_in(4)) index -= extent;
      if (varied && mode != Mode::raise && random.one_in(5)) {
        index = random.pick<Wide>({-1, extent, -extent - 1, 3 * extent + index, lowest(dtype),
                                   highest(dtype), index + (Wide{1} << 32), index - 2 * extent});
      }
      const bool fits = index >= lowest(dtype) && index <= highest(dtype);
      const Wide within = std::min<Wide>(std::max<Int>(extent, 1), highest(dtype));
      array.set_integer(k++, fits ? index : reference::floor_remainder(index, within));
    }
    return array;
  });
}

Array draw_mask(Random& source, const Shape& shape) {
  Random random = source.drifting_fork();
  const Int percent = random.pick({0, 2, 20, 50, 50, 80, 98, 100});
  const Int run = random.pick({1, 1, 1, 70});
  const bool any_byte = random.one_in(2);
  return maybe_repeated(random, shape, [&](const Shape& drawn) {
    Array mask(DType::boolean, drawn);
    bool on = false;
    for (unsigned char& byte : mask.bytes) {
      if (random.one_in(run)) on = random.below(100) < percent;
      if (on) byte = any_byte ? random.pick({1, 2, 64, 128, 255}) : 1;
    }
    return mask;
  });
}

}  // namespace support
