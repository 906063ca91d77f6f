#pragma once

#include <cstdint>
#include <ixjit/tensor.hpp>
#include <string>
#include <string_view>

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

}  // namespace ixjit
