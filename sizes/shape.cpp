#include "sizes/shape.hpp"

#include <algorithm>

#include "base/tensor_type.hpp"

namespace ixjit {

Dims Shape::pinned() const {
  Dims dims;
  for (const Size size : *this) dims.push_back(size);
  return dims;
}

Dims Shape::hint() const {
  Dims dims;
  for (const Size size : *this) dims.push_back(size.hint());
  return dims;
}

std::vector<TensorType> pinned(std::span<const SizedType> types) {
  std::vector<TensorType> plain;
  plain.reserve(types.size());
  for (const SizedType& type : types) plain.push_back(type.pinned());
  return plain;
}

bool is_known(const Shape& shape) {
  return std::ranges::none_of(shape, [](Size extent) { return extent.is(unknown); });
}

bool is_surely_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](Size extent) { return extent.is(0); });
}

bool is_empty(const Shape& shape) {
  // One extent that is zero decides it, so the others need no guard.
  const auto zero = std::ranges::find(shape, 0, &Size::hint);
  if (zero != shape.end()) return *zero == 0;
  return std::ranges::any_of(shape, [](Size extent) { return extent == 0; });
}

Size element_count(const Shape& shape) {
  element_count(shape.hint());  // refuses one that does not fit
  Size count = 1;
  for (const Size extent : shape) count *= extent;
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides = Shape::filled(shape.size(), 0);
  Size stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    if (axis > 0 && (shape[axis].varies() || shape[axis] > 0)) stride *= shape[axis];
  }
  return strides;
}

Shape strides_of(const SizedType& type) {
  return type.strides.empty() ? row_major_strides(type.shape) : type.strides;
}

bool varies(const Shape& shape) { return std::ranges::any_of(shape, &Size::varies); }

bool surely_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b,
                            [](Size ours, Size theirs) { return surely_equal(ours, theirs); });
}

bool operator==(const SizedType& a, const SizedType& b) {
  if (a.dtype != b.dtype || a.shape != b.shape) return false;
  if ((a.strides.empty() && b.strides.empty()) || is_empty(a.shape)) return true;
  const Shape ours = strides_of(a);
  const Shape theirs = strides_of(b);
  if (ours.size() != a.shape.size() || theirs.size() != a.shape.size()) return false;
  for (std::size_t axis = 0; axis < ours.size(); ++axis) {
    if (ours[axis] != theirs[axis] && a.shape[axis] != 1) return false;
  }
  return true;
}

std::string to_string(const Shape& shape) { return to_string(shape.hint()); }
std::string to_string(const SizedType& type) { return to_string(type.hint()); }

}  // namespace ixjit
