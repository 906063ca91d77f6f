#pragma once

#include "arguments.hpp"
#include "variant.hpp"

namespace ixjit::python {

/// The commonest call: on the CPU, with a plan that is there already, and one fresh result. It
/// makes no Tensors, which is what it takes to cost less than NumPy's own half a microsecond. Null,
/// with nothing done, for any other call.
nb::object run_bare(const Arguments& arguments, const Variant& variant, Version& version,
                    Scratch& scratch);

}  // namespace ixjit::python
