#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/tensor.hpp>

namespace ixjit::bench {

/// A framework's strided view. Making one moves no data.
struct View {
  std::byte* data = nullptr;
  std::int64_t width = 0;  ///< of an element, in bytes
  Dims shape = {};
  Dims strides = {};  ///< in bytes

  /// A row-major view.
  static View of(void* data, std::int64_t width, const Dims& shape);

  std::int64_t count() const { return element_count(shape); }

  /// `start:stop:step` along one axis, with the bounds already inside it.
  View slice(std::size_t axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;

  /// The same, to the end of the axis.
  View from(std::size_t axis, std::int64_t start, std::int64_t step = 1) const {
    return slice(axis, start, shape[axis], step);
  }

  View flip(std::size_t axis) const;
  View permute(const Dims& axes) const;

  /// Only a row-major view can change its shape.
  View reshape(const Dims& wanted) const {
    return wanted == shape ? *this : of(data, width, wanted);
  }
  View flat() const { return reshape({count()}); }
};

}  // namespace ixjit::bench
