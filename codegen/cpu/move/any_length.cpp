#include "codegen/cpu/move/any_length.hpp"

#include <algorithm>

namespace ixjit::cpu {
namespace {

using Share = LoopSchedule::Share;

/// Whether this loop or one inside it varies.
bool loosen_runs(const Nest& nest, LoopSchedule& loop, Baking& baking) {
  bool varies = baking.varies(nest.extent);
  if (loop.vectors) {
    if (varies && nest.inner.empty() && !loop.vectors->is_tile()) {
      loop.vectors->long_enough = false;
      loop.vectors->any_length = true;
    }
    return varies;
  }
  if (auto& tile = loop.transposition) {
    // Two widths of tile serve all lengths: the narrowest, and the widest.
    const std::int64_t along = nest.inner.front().extent;
    if (along / 2 < tile->lanes && baking.varies(along))
      tile->lanes = std::min(tile->lanes, tile->side);
  }
  for (std::size_t k = 0; k < nest.inner.size(); ++k) {
    varies |= loosen_runs(nest.inner[k], loop.inner[k], baking);
  }
  return varies;
}

}  // namespace

void serve_any_length(MoveRoutine& routine, std::vector<Blocking>* loops, Baking& baking) {
  const Nest* nest = &routine.nest;
  LoopSchedule* loop = &routine.schedule;
  for (std::size_t depth = 0; loosen_runs(*nest, *loop, baking) && loops != nullptr; ++depth) {
    if (depth == loops->size()) loops->push_back({nest->extent, nest->extent});
    loop->share = Share::block;
    const bool is_perfect = nest->statements.empty() && nest->inner.size() == 1;
    if (!is_perfect || loop->vectors || loop->streaming) return;
    nest = &nest->inner.front();
    loop = &loop->inner.front();
  }
}

}  // namespace ixjit::cpu
