#pragma once

// Source and destination disagree on the fast axis: register tiles inside cache blocks.

#include <optional>

#include "codegen/cpu/cursor.hpp"
#include "codegen/cpu/kernel.hpp"
#include "codegen/cpu/move_schedule.hpp"

namespace ixjit::cpu {

/// In the perfect nest at `head`, brings the loop that is contiguous in the source next to the
/// innermost one. If it is too short for a tile, as the channels of an image are, and `may_unroll`,
/// it becomes statements of the innermost loop instead; only then is the result true.
bool gather_fast_axes(Nest& head, std::size_t depth, bool may_unroll, const CpuTarget& target);

std::optional<Transposition> choose_transposition(const Nest& nest, std::size_t depth,
                                                  const CpuTarget& target);

/// The cache block of a transposition that tasks divide, which also gives it its buffer.
std::array<Blocking, 2> block_transposition(const Nest& nest, Transposition& transposition,
                                            bool streams, const CpuTarget& target);

struct StepRange {
  Value begin;
  Value end;
};

void emit_transposition(const Statement& statement, const Transposition& transposition,
                        const Cursor& cursor, StepRange across, StepRange along);

}  // namespace ixjit::cpu
