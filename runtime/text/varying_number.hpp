#pragma once

// Python's arithmetic on numbers that change from call to call, such as `x.shape[0] // 2`.

#include <ixjit/scalar.hpp>
#include <optional>
#include <string_view>

namespace ixjit::text {

/// As `calculate`, but on the tape. None where that takes the plain numbers: for an error, a result
/// beyond 64 bits, or an operator that is rare.
std::optional<Scalar> calculate_on_tape(std::string_view symbol, const Scalar& a);
std::optional<Scalar> calculate_on_tape(std::string_view symbol, const Scalar& a, const Scalar& b);

}  // namespace ixjit::text
