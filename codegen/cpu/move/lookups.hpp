#pragma once

// Looked-up elements and short rows. One vector pass checks and narrows a block of indices into the
// task's buffer; the move then costs a load an index, and so does looking ahead.

#include <memory>
#include <optional>
#include <vector>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

struct ResolvedLookups {
  /// The last is the loop along which the buffer is indexed.
  std::vector<Blocking> loops;
  std::unique_ptr<MoveRoutine> resolver;
  Nest mover;
};

std::optional<ResolvedLookups> resolve_lookups(const Nest& original, const CpuTarget& target);

}  // namespace ixjit::cpu
