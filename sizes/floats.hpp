#pragma once

#include <ixjit/internal/floats.hpp>
#include <string_view>

namespace ixjit {

struct FloatOperator {
  std::string_view symbol;
  Size::Pure function;
  bool compares = false;
};

/// The one that `float_operation` applies as `function`, or null.
const FloatOperator* float_operator_of(Size::Pure function);

/// What `float_of_integer` applies.
std::int64_t bits_of_nearest_float(std::int64_t integer, std::int64_t unused);

}  // namespace ixjit
