#include "bench/view.hpp"

namespace ixjit::bench {

View View::of(void* data, std::int64_t width, const Dims& shape) {
  View view{static_cast<std::byte*>(data), width, shape, strides_of({.shape = shape})};
  for (std::int64_t& stride : view.strides) stride *= width;
  return view;
}

View View::slice(std::size_t axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  View view = *this;
  view.data += start * strides[axis];
  view.shape[axis] = (stop - start + step - 1) / step;
  view.strides[axis] *= step;
  return view;
}

View View::flip(std::size_t axis) const {
  View view = *this;
  view.data += (shape[axis] - 1) * strides[axis];
  view.strides[axis] = -strides[axis];
  return view;
}

View View::permute(const Dims& axes) const {
  View view = *this;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    view.shape[axis] = shape[axes[axis]];
    view.strides[axis] = strides[axes[axis]];
  }
  return view;
}

}  // namespace ixjit::bench
