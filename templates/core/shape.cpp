#include "templates/core/shape.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace ixjit {
namespace {

/// Extents that are both 1 in this call are guarded as equal instead, which serves more calls.
bool must_stretch(Size from, Size to) {
  return from.is(1) || (from.hint() == 1 && to.hint() != 1 && from == 1);
}

}  // namespace

bool agree(Size a, Size b) { return a.is(unknown) || b.is(unknown) || a == b; }

bool agree(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](Size ours, Size theirs) { return agree(ours, theirs); });
}

Size plainer(Size a, Size b) {
  return a.is(unknown) || (a.varies() && !b.varies() && !b.is(unknown)) ? b : a;
}

Size extent_sum(std::string_view operation, Size a, Size b) {
  if (a.is(unknown) || b.is(unknown)) return unknown;
  if (const std::optional<Size> sum = checked_add(a, b)) return *sum;
  fail(ErrorKind::value, "{}: the extent {} + {} does not fit in 63 bits", operation, a, b);
}

Size extent_product(std::string_view operation, Size a, Size b) {
  if (a.is(0) || b.is(0)) return 0;
  if (a.is(unknown) || b.is(unknown)) return unknown;
  if (const std::optional<Size> product = checked_multiply(a, b)) return *product;
  fail(ErrorKind::value, "{}: the size {} * {} does not fit in 63 bits", operation, a, b);
}

Size extent_product(std::string_view operation, const Shape& shape) {
  Size product = 1;
  for (const Size extent : shape) product = extent_product(operation, product, extent);
  return product;
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Size& extent = shape[shape.size() - shorter.size() + axis];
    const Size other = shorter[axis];
    if (must_stretch(other, extent)) continue;
    if (must_stretch(extent, other)) {
      extent = other;
    } else if (agree(extent, other)) {
      extent = plainer(extent, other);
    } else if (extent != 1 && other != 1) {
      return std::nullopt;
    }
  }
  return shape;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(), [](Size had, Size got) {
           return must_stretch(had, got) || agree(had, got) || had == 1;
         });
}

bool is_stretched(Size from, Size to) {
  return from.is(1) || (from.hint() == 1 && !surely_equal(from, to) && from == 1);
}

Shape as_broadcast(Shape from, const Shape& to, std::size_t first) {
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (is_stretched(from[axis], to[first + axis])) from[axis] = 1;
  }
  return from;
}

Shape extents_between(const Shape& shape, std::size_t begin, std::size_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

Shape spliced(const Shape& shape, std::size_t begin, std::size_t end, const Shape& extents) {
  Shape result = extents_between(shape, 0, begin);
  result.insert(result.end(), extents.begin(), extents.end());
  result.insert(result.end(), shape.begin() + end, shape.end());
  return result;
}

std::string type_name(const Expr& x) { return to_string(SizedType{x.dtype(), shape_of(x)}); }

void require_dtype(std::string_view operation, std::string_view name, const Expr& x, DType dtype) {
  if (x.dtype() == dtype) return;
  fail(ErrorKind::type, "{}: {} is {}, but must be {}; convert it with astype(..., '{}')",
       operation, name, type_name(x), name_of(dtype), name_of(dtype));
}

void require_gradient_shape(std::string_view operation, const Expr& g, const Shape& shape) {
  if (agree(shape_of(g), shape)) return;
  fail(ErrorKind::value, "{}: g is {}, but what it is the gradient of has the shape {}", operation,
       type_name(g), to_string(shape));
}

}  // namespace ixjit
