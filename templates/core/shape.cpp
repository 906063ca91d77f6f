#include "templates/core/shape.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ixjit {

bool agree(std::int64_t a, std::int64_t b) { return a == b || a == unknown || b == unknown; }

bool agree(const Dims& a, const Dims& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](std::int64_t ours, std::int64_t theirs) { return agree(ours, theirs); });
}

std::int64_t extent_sum(std::string_view operation, std::int64_t a, std::int64_t b) {
  if (a == unknown || b == unknown) return unknown;
  if (const std::optional<std::int64_t> sum = checked_add(a, b)) return *sum;
  fail(ErrorKind::value, "{}: the extent {} + {} does not fit in 63 bits", operation, a, b);
}

std::int64_t extent_product(std::string_view operation, std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a == unknown || b == unknown) return unknown;
  if (const std::optional<std::int64_t> product = checked_multiply(a, b)) return *product;
  fail(ErrorKind::value, "{}: the size {} * {} does not fit in 63 bits", operation, a, b);
}

std::int64_t extent_product(std::string_view operation, const Dims& shape) {
  std::int64_t product = 1;
  for (const std::int64_t extent : shape) product = extent_product(operation, product, extent);
  return product;
}

std::optional<Dims> broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = shape[shape.size() - shorter.size() + axis];
    const std::int64_t other = shorter[axis];
    if (other == 1) continue;
    if (extent == 1 || extent == unknown) extent = other;
    if (!agree(extent, other)) return std::nullopt;
  }
  return shape;
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t had, std::int64_t got) { return had == 1 || agree(had, got); });
}

Dims extents_between(const Dims& shape, std::size_t begin, std::size_t end) {
  return std::span(shape.begin() + begin, shape.begin() + end);
}

Dims spliced(const Dims& shape, std::size_t begin, std::size_t end, const Dims& extents) {
  Dims result = extents_between(shape, 0, begin);
  for (const std::int64_t extent : extents) result.push_back(extent);
  for (std::size_t axis = end; axis < shape.size(); ++axis) result.push_back(shape[axis]);
  return result;
}

std::string type_name(const Expr& x) { return to_string(TensorType{x.dtype(), x.shape()}); }

void require_dtype(std::string_view operation, std::string_view name, const Expr& x, DType dtype) {
  if (x.dtype() == dtype) return;
  fail(ErrorKind::type, "{}: {} is {}, but must be {}; convert it with astype(..., '{}')",
       operation, name, type_name(x), name_of(dtype), name_of(dtype));
}

void require_gradient_shape(std::string_view operation, const Expr& g, const Dims& shape) {
  if (agree(g.shape(), shape)) return;
  fail(ErrorKind::value, "{}: g is {}, but what it is the gradient of has the shape {}", operation,
       type_name(g), to_string(shape));
}

}  // namespace ixjit
