#pragma once

#include <vector>

#include "tools/workload/workload.hpp"

namespace ixjit::bench {

/// Workloads that show a cliff if there is one. `width/OPERATION/N` moves rows of N elements at one
/// size in all; `size/OPERATION/BYTES` makes results from the first cache to far past the last.
std::vector<tools::Workload> ladders();

}  // namespace ixjit::bench
