#pragma once

// Numbers, which have no dtype until they meet a tensor.

#include <ixjit/internal/expressions.hpp>
#include <ixjit/scalar.hpp>
#include <string>
#include <string_view>

#include "base/dtype.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {

/// The dtype of a number with no tensor to follow: bool, i64, f64 or c128.
DType default_dtype(const Scalar& number);

/// Whether it is a bool or an integer of any size, as opposed to a float that happens to be whole.
bool is_integral(const Scalar& number);

/// An integral number's value, or the nearest that fits.
Size saturated_i64(const Scalar& number);

/// The element of `dtype` for `number`: exact for integers, or else an error; for floats rounded
/// once, to nearest even.
SizedBits to_bits(std::string_view operation, const Scalar& number, DType dtype);

/// A type error if arithmetic in `dtype` would lose the kind of `number`: a float's among integers,
/// or an integer's among bools.
void require_kind(std::string_view operation, const Scalar& number, DType dtype);

/// As Python writes it.
std::string to_string(const Scalar& number);

}  // namespace ixjit
