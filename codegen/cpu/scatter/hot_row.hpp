#pragma once

// Threads that share out a destination would leave a row that takes much of the work to one of
// them. So each call looks for such a *hot* row in a sample of its indices, and totals it apart.

#include <optional>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cpu {

struct HotRow {
  Bands others;    ///< the scatter, less the updates of the hot row
  Bands own;       ///< those updates, with no coordinates
  Pointer place;   ///< of an i64: the row's bytes past the destination
  Pointer exists;  ///< of an i64 that is 0 if no row is hot
};

/// Adds the phase that looks. What it finds depends on the indices alone. Nothing, if the scatter
/// has batches or its rows have indices of their own.
std::optional<HotRow> find_hot_row(const Bands& bands, Kernel& kernel);

}  // namespace ixjit::cpu
