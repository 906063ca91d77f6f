#pragma once

// Python's default Runtime on each device, made when it is first needed.

#include <ixjit/runtime.hpp>

#include "library.hpp"

namespace ixjit::python {

Runtime runtime_on(Device device);

/// How many a CPU kernel may use.
int cpu_threads();

/// The stream that `library` has made current on a GPU. `synchronize` will ask for it again.
void* current_stream(const Library& library, Device device);

/// Defines `configure`, `stats`, `empty_pool` and `synchronize`.
void bind_runtimes(nb::module_& module);

}  // namespace ixjit::python
