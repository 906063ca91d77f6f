#pragma once

// Python's numbers and ours.

#include <ixjit/scalar.hpp>
#include <optional>

#include "package.hpp"

namespace ixjit::python {

/// The value of a `bool`, `int`, `float`, `complex` or NumPy scalar. Nothing for anything else.
std::optional<Scalar> to_scalar(nb::handle object);

nb::object from_scalar(const Scalar& scalar);

}  // namespace ixjit::python
