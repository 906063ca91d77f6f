#pragma once

// One kernel for all Moves of an element width that are only row copies and fills. It is the last
// resort for an expression whose pieces come and go from call to call.

#include <vector>

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// A job for each piece, or none if some piece is neither kind.
std::vector<Job> stock_jobs(const Move& move, Kernel& kernel);

}  // namespace ixjit::cpu
