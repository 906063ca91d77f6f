#include "base/tensor_type.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"

namespace ixjit {
namespace {

/// The product of `unit` and the extents that are known and not zero. As in NumPy, an empty axis
/// does not excuse the others, so that strides always fit.
std::optional<std::int64_t> nonzero_product(const Dims& shape, std::int64_t unit) {
  std::optional<std::int64_t> product = unit;
  for (const std::int64_t extent : shape) {
    if (product && extent > 0) product = checked_multiply(*product, extent);
  }
  return product;
}

bool stride_span_fits(const TensorType& type) {
  std::optional<std::int64_t> reach = 1;
  for (std::size_t axis = 0; axis < type.strides.size() && reach; ++axis) {
    if (type.shape[axis] <= 1 || is_named(type.strides[axis])) continue;
    if (type.strides[axis] == std::numeric_limits<std::int64_t>::min()) return false;
    const auto along = checked_multiply(type.shape[axis] - 1, std::abs(type.strides[axis]));
    reach = along ? checked_add(*reach, *along) : along;
  }
  return reach && checked_multiply(*reach, size_of(type.dtype));
}

}  // namespace

bool is_known(const Dims& shape) { return std::ranges::find(shape, unknown) == shape.end(); }

bool is_empty(const Dims& shape) { return std::ranges::find(shape, 0) != shape.end(); }

Dims row_major_strides(const Dims& shape) {
  Dims strides = Dims::filled(shape.size(), 0);
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = wrapping_multiply(stride, std::max<std::int64_t>(shape[axis], 1));
  }
  return strides;
}

Dims strides_of(const TensorType& type) {
  return type.strides.empty() ? row_major_strides(type.shape) : type.strides;
}

std::int64_t element_count(const Dims& shape) {
  const std::optional<std::int64_t> count = nonzero_product(shape, 1);
  if (!count || std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::value, "the shape {} has no element count that fits in 63 bits",
         to_string(shape));
  }
  return is_empty(shape) ? 0 : *count;
}

bool operator==(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.shape != b.shape) return false;
  if (a.strides == b.strides || is_empty(a.shape)) return true;
  if (has_names(a) || has_names(b)) return false;
  const Dims ours = strides_of(a);
  const Dims theirs = strides_of(b);
  if (ours.size() != a.shape.size() || theirs.size() != a.shape.size()) return false;
  for (std::size_t axis = 0; axis < ours.size(); ++axis) {
    if (a.shape[axis] != 1 && ours[axis] != theirs[axis]) return false;
  }
  return true;
}

void validate(const TensorType& type, std::string_view what, bool may_be_unknown) {
  const std::size_t rank = type.shape.size();
  if (rank > max_rank) {
    fail(ErrorKind::value, "{} has rank {}; the limit is {}", what, rank, max_rank);
  }
  if (!type.strides.empty() && type.strides.size() != rank) {
    fail(ErrorKind::value, "{} has {} extents but {} strides", what, rank, type.strides.size());
  }
  if (!may_be_unknown && has_names(type)) {
    fail(ErrorKind::value, "{} is {}, but only plan and infer take a named extent", what,
         to_string(type));
  }
  for (const std::int64_t extent : type.shape) {
    if (extent == unknown && !may_be_unknown) {
      fail(ErrorKind::value, "{} is {}, but only infer takes an unknown extent", what,
           to_string(type));
    }
    if (extent < unknown && !is_named(extent)) {
      fail(ErrorKind::value, "{} has the negative extent {}", what, extent);
    }
  }
  if (!nonzero_product(type.shape, size_of(type.dtype)) || !stride_span_fits(type)) {
    fail(ErrorKind::value, "{} is {}, whose size or span in bytes does not fit in 63 bits", what,
         to_string(type));
  }
}

ByteSpan byte_span(const TensorType& type) {
  if (is_empty(type.shape)) return {};
  const std::int64_t size = size_of(type.dtype);
  const Dims strides = strides_of(type);
  ByteSpan span{0, size};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t reach = (type.shape[axis] - 1) * strides[axis] * size;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

}  // namespace ixjit
