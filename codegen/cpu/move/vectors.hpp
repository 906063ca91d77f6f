#pragma once

// Long runs, short rows and interleaves: one schedule, which stores whole vectors.

#include <optional>
#include <span>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

/// How many lanes suit a statement: a vector of what it stores, or 1 if it has to stay scalar.
int lanes_for(const Statement& statement, const CpuTarget& target);

/// Settles by a guard whether each varying table in which single elements are looked up is too
/// large for vectors to gain. One that is left unsettled is taken to be small.
void guard_table_sizes(const Nest& nest, const CpuTarget& target);

/// For an innermost loop whose statements each write contiguously.
std::optional<Vectors> choose_run(const Nest& nest, std::size_t depth, const CpuTarget& target);

/// For a loop over rows that are too short to fill vectors. It may unroll inner loops of `nest`.
std::optional<Vectors> choose_tile(Nest& nest, std::size_t depth, const CpuTarget& target);

/// Emits `steps` steps from `index` on, in vectors of `lanes`.
void emit_vectors(const Nest& nest, const Vectors& vectors, std::span<const Cursor> cursors,
                  Value index, int steps, int lanes);

}  // namespace ixjit::cpu
