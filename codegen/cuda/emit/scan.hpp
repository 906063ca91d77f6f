#pragma once

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

/// `table` has `rows` rows of `length + 1` i64s. Each count becomes the sum of those before it in
/// its row, and the spare one at the end becomes the row's total.
void schedule_scan(const Address& table, Size rows, Size length, Launches& launches);

}  // namespace ixjit::cuda
