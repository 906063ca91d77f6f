#pragma once

// Dims and TensorType, as the compiler has them: in Sizes.

#include <absl/container/inlined_vector.h>
#include <fmt/core.h>
#include <ixjit/internal/size.hpp>
#include <ixjit/tensor.hpp>
#include <span>
#include <string>
#include <vector>

namespace ixjit {

/// One Size an axis. Comparing two leaves guards, and converting one to Dims pins it.
class Shape : public absl::InlinedVector<Size, 4> {
 public:
  using InlinedVector::InlinedVector;
  Shape(const Dims& dims) : InlinedVector(dims.begin(), dims.end()) {}

  static Shape filled(std::size_t count, Size value) {
    Shape shape;
    shape.assign(count, value);
    return shape;
  }

  Dims pinned() const;
  /// As in this call, with no guard.
  Dims hint() const;
};

/// As for a Size, so with no guard.
bool varies(const Shape& shape);
bool surely_equal(const Shape& a, const Shape& b);

struct SizedType {
  SizedType() = default;
  SizedType(DType type, Shape extents, Shape steps = {})
      : dtype(type), shape(std::move(extents)), strides(std::move(steps)) {}
  SizedType(const TensorType& type) : SizedType(type.dtype, type.shape, type.strides) {}

  DType dtype = DType::f32;
  Shape shape;
  Shape strides;  ///< in elements; none means row-major

  TensorType pinned() const { return {dtype, shape.pinned(), strides.pinned()}; }
  TensorType hint() const { return {dtype, shape.hint(), strides.hint()}; }
};

std::vector<TensorType> pinned(std::span<const SizedType> types);

/// Whether an extent is fixed at zero. It leaves no guard.
bool is_surely_empty(const Shape& shape);

// As for Dims and TensorType.
bool is_known(const Shape& shape);
bool is_empty(const Shape& shape);
Size element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);
Shape strides_of(const SizedType& type);
bool operator==(const SizedType& a, const SizedType& b);
std::string to_string(const Shape& shape);
std::string to_string(const SizedType& type);

}  // namespace ixjit

/// Its value in this call, with no guard.
template <>
struct fmt::formatter<ixjit::Size> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(ixjit::Size size, format_context& context) {
    auto out = context.out();
    for (const char digit : std::to_string(size.hint())) *out++ = digit;
    return out;
  }
};
