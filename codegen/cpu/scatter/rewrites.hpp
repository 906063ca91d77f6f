#pragma once

// Scatters that do what another does, in a form that suits the schedules better.

#include <optional>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cpu {

/// Without the varying loops that have one step in this call, as a fixed plan would have it.
Scatter without_single_steps(Scatter scatter);

/// A sum of rows of complex numbers becomes one of their parts, which fill vectors.
void add_complex_rows_as_real(Bands& bands);

/// Batches of single elements that share their indices, taken a vector of them at a time.
struct BatchesAsRows {
  Bands blocks;                 ///< its row runs across batches, so it is contiguous only in totals
  std::optional<Scatter> rest;  ///< the batches that fill no vector, if there may be any
};

std::optional<BatchesAsRows> take_batches_as_rows(const Bands& bands, const CpuTarget& target);

/// Adds a phase that packs the strided rows that the values come from, where that pays.
void pack_strided_rows(Bands& bands, bool is_read_in_order, Kernel& kernel);

/// Adds a phase that copies a dense destination to scratch, and redirects the scatter there. It
/// need then not check its indices first. Gives the Move that copies it back.
std::optional<Move> redirect_to_scratch(Bands& bands, Kernel& kernel);

}  // namespace ixjit::cpu
