#pragma once

// The parts of the module `ixjit._native`. Each is defined in the file of its name.

#include <ixjit/tensor.hpp>

#include "package.hpp"

namespace ixjit::python {

void bind_callable(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_nesting(nb::module_& module);
void bind_observe(nb::module_& module);
void bind_recorded(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_sizes(nb::module_& module);
void bind_listing(nb::module_& module);
void bind_tensor(nb::module_& module);

/// A tuple, with None for an unknown extent and a string for a named one.
nb::object shape_to_python(const Dims& shape);

/// An `ixjit.DType`.
nb::object dtype_to_python(DType dtype);

}  // namespace ixjit::python
