#pragma once

// A table whose looked-up rows are strided is first copied into scratch memory, with its rows in
// the order in which they are read, where that costs less than reading them as they lie.

#include <vector>

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// Turns the loads of `root` that gain by it to packed tables, and gives the copies that fill them.
/// In a Move that `is_small`, a gain that varies is not worth a guard.
std::vector<Nest> pack_tables(Nest& root, bool is_small, Kernel& kernel);

}  // namespace ixjit::cpu
