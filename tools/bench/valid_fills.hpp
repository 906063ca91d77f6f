#pragma once

#include <ixjit/runtime.hpp>

#include "tools/workload/workload.hpp"

namespace ixjit::tools {

/// Gives a fill to each mask and index that has none: a mask is half true, and an index is uniform
/// over all the values that the expression accepts. The operands must be in the expression's order.
void choose_valid_fills(const Runtime& runtime, Workload& workload);

}  // namespace ixjit::tools
