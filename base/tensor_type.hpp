#pragma once

#include <algorithm>
#include <cstdint>
#include <ixjit/tensor.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/limits.hpp"

namespace ixjit {

/// Spells a shape as `[8,?]`.
std::string to_string(const Dims& shape);

bool is_known(const Dims& shape);
bool is_empty(const Dims& shape);

/// Whether `text` may name an extent.
bool is_name(std::string_view text);
bool is_named(std::int64_t extent);
bool has_names(const TensorType& type);

Dims row_major_strides(const Dims& shape);

/// Refuses a type that is malformed or past the limits. `what` opens the message.
/// Unknown and named extents pass only if `may_be_unknown`.
void validate(const TensorType& type, std::string_view what, bool may_be_unknown = false);

/// The bytes that a tensor may touch, counted from its element zero. Empty if it has no element.
struct ByteSpan {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// `type` has passed `validate`.
ByteSpan byte_span(const TensorType& type);

/// The same for a type that may not pass, and then none. It is quick enough for every call.
inline std::optional<ByteSpan> span_if_valid(DType dtype, std::span<const std::int64_t> shape,
                                             std::span<const std::int64_t> strides) {
  const std::int64_t size = size_of(dtype);
  std::int64_t bytes = size;
  bool fails = shape.size() > max_rank;
  bool has_elements = true;
  for (const std::int64_t extent : shape) {
    has_elements &= extent != 0;
    fails |= extent < 0 || __builtin_mul_overflow(bytes, extent != 0 ? extent : 1, &bytes);
  }
  if (fails || (!strides.empty() && strides.size() != shape.size())) return std::nullopt;

  ByteSpan span{0, strides.empty() ? bytes : size};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    std::int64_t reach = 0;
    fails |= __builtin_mul_overflow(std::max<std::int64_t>(shape[axis] - 1, 0) * size,
                                    strides[axis], &reach);
    std::int64_t& end = reach < 0 ? span.begin : span.end;
    fails |= __builtin_add_overflow(end, reach, &end);
  }
  if (fails || __builtin_sub_overflow(span.end, span.begin, &bytes)) return std::nullopt;
  return has_elements ? span : ByteSpan{};
}

}  // namespace ixjit
