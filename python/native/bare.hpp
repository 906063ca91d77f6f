#pragma once

#include "arguments.hpp"
#include "variant.hpp"

namespace ixjit::python {

/// The commonest call: on the CPU, with a plan that is there already, and one result: fresh, or in
/// place in an array. It makes no Tensors. Null, with nothing done, for any other call.
nb::object run_bare(const Function& function, const Arguments& arguments, const Variant& variant,
                    Scratch& scratch);

}  // namespace ixjit::python
