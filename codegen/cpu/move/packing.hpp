#pragma once

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/ir/packing.hpp"

namespace ixjit::cpu {

/// Packs a table where that costs less than reading its rows as they lie. In a Move that
/// `is_small`, a gain that varies is not worth a guard.
PackingPolicy packing_policy(bool is_small, Kernel& kernel);

}  // namespace ixjit::cpu
