#pragma once

// Python's numbers and ours.

#include <array>
#include <cstdint>
#include <ixjit/scalar.hpp>
#include <optional>

#include "package.hpp"

namespace ixjit::python {

/// The value of a `bool`, `int`, `float`, `complex` or NumPy scalar. Nothing for anything else.
std::optional<Scalar> to_scalar(nb::handle object);

nb::object from_scalar(const Scalar& scalar);

/// What tells numbers apart, where `==` would take 0.0 for -0.0, and NaN for another than itself.
std::array<std::uint64_t, 3> bits_of(const Scalar& number);

/// An i64, or a double's bits. Nothing for any other number.
std::optional<std::int64_t> word_in(const Scalar& number);

}  // namespace ixjit::python
