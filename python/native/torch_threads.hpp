#pragma once

// Running kernels on PyTorch's threads. Its OpenMP workers spin for milliseconds after each of its
// operations, so workers of our own would wait for their cores.

#include <ixjit/context.hpp>

#include "library.hpp"

namespace ixjit::python {

/// What a CPU call that `answering` answers should use in place of ixjit's threads, if anything.
/// In a DataLoader's worker, where PyTorch keeps to one thread, every library's calls follow it.
ParallelFor borrowed_threads(const Library& answering);

}  // namespace ixjit::python
